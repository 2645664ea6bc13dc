"""The lobby's answer to a gateway that is serving a game's view."""

from tickwright.gateway.placement.fleet import Fleet
from tickwright.protocol.pb import control_pb2 as control

_MAX_WORKERS_NAMED = 8


def describe_view(fleet: Fleet, asked: control.GetBuild) -> control.Build:
    """The newest build's view, and who can send its files. Raises TickwrightError.

    The files are left out if the gateway knows them already, since it asks every second.
    """
    build = fleet.build(asked.game)
    digest = build.view_digest
    answer = control.Build(view_digest=digest)
    if not digest or digest != asked.known_view_digest:
        answer.CopyFrom(build)
    if build.listed_files:
        holders = [
            worker
            for worker in fleet.workers.values()
            if any(each.view_digest == digest for each in worker.hello.builds)
        ]
        holders.sort(key=lambda worker: (worker.report.draining, worker.expected_load))
        answer.view_worker_ids.extend(worker.id for worker in holders[:_MAX_WORKERS_NAMED])
    return answer
