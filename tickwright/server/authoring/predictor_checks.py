"""What `tickwright check` looks for in a game's predictors."""

import re
from collections.abc import Iterator

from tickwright.portable.bytecode import Op
from tickwright.portable.programs import compiled_predictors
from tickwright.portable.validation import instructions_of, place_of, read_program
from tickwright.protocol import wire
from tickwright.server.authoring.predictor_trial import trial_problems
from tickwright.sim import Game
from tickwright.sim.problems import Problem
from tickwright.sync.schema import schema_of


def predictor_problems(game: Game, ticks: int, doubts: list[Problem]) -> Iterator[Problem]:
    """Compile the predictors, read the result, and try it beside the game's own systems.

    Python that does not compile is only one of the `doubts` if the view predicts by hand.
    """
    if not game.predictors:
        return
    program, faults = compiled_predictors(game)
    faults = tuple(
        Problem(place, f"the predictor is not portable: {message}") for place, message in faults
    )
    if _predicts_by_hand(game):
        doubts.extend(faults)
    else:
        yield from faults
    if not faults:
        in_columns = list(_column_problems(game, read_program(program)))
        yield from in_columns or trial_problems(game, program, ticks, doubts)


def _predicts_by_hand(game: Game) -> bool:
    script = game.view and game.view / "view.js"
    if not (script and script.is_file()):
        return False
    return bool(re.search(r"\bpredict\s*[,:(}]", script.read_text("utf-8", "replace")))


def _column_problems(game: Game, program: wire.Program) -> Iterator[Problem]:
    """Yield the problems with the columns that a predictor reads and writes.

    A column that nobody is sent may be written and then read, to pass a value to a helper.
    """
    specs = {kind.__table__.name: kind.__table__ for kind in schema_of(game).tables}
    first_uses: dict[tuple[int, int], int] = {}
    for number, (op, _, _, column) in enumerate(instructions_of(program)):
        if op in (Op.LOAD, Op.STORE):
            first_uses.setdefault((op, column), number)
    for (op, position), number in first_uses.items():
        used = program.columns[position]
        spec = specs[program.tables[used.table]]
        place = place_of(program, number)
        name = f"{spec.name}.{used.name}"
        if used.scratch:
            if op == Op.LOAD and (Op.STORE, position) not in first_uses:
                yield Problem(place, f"the predictor reads {name}, which its seat is not sent")
        elif op == Op.STORE and not spec.columns[spec.index[used.name]].predicted:
            advice = "declare it with column(predicted=True)"
            yield Problem(place, f"the predictor writes {name}, which is not predicted; {advice}")
