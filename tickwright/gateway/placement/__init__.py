"""Gives each live match exactly one worker. See "Placement and epochs" in docs/architecture.md.

`placer` takes each event and decides, with no I/O and no clock. `runner` carries out its `orders`.
The placer is built from these parts, each of which calls only those below it:

```text
reconciler      compares a worker's report with what ought to be so
searches        finds a worker for a new or lost match      moves    moves a running match
live_matches    changes a match's owner, or ends the match
attempts        takes one attempt through its queue, its epoch and its start
dispatcher      gives out the workers' capacity, by the `costs` that the `fleet` has learned
```
"""
