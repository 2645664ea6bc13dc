"""Compiles a game's predictors, and all that they call, from Python's syntax tree to bytecode.

It walks the tree once, as an interpreter would, but with values that may be unknown. What is
known, such as constants and content, is worked out here. What is not becomes instructions. Every
call is inlined, so a program needs no stack, and a tuple is only a few registers.

`values` has what an expression can be. `flow` collects instructions and joins paths,
`optimiser` tidies them, and `assembler` encodes them. `statements`, `expressions`, `conditions` and
`calls` walk the tree, and so import each other. `library` and `fixed_point` are Python that is
compiled in place of built-in and native functions.
"""

from contextlib import suppress

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import calls, library
from tickwright.portable.compiler.assembler import assemble
from tickwright.portable.compiler.flow import Flow, Unreachable
from tickwright.portable.compiler.source import place_of_function
from tickwright.portable.compiler.tables import table_named
from tickwright.portable.compiler.values import Const, NotPortable, TheInput, TheView
from tickwright.sim import EntityPredictor, Game, GlobalPredictor
from tickwright.sim.problems import Problem


def compile_predictors(game: Game) -> tuple[bytes, tuple[Problem, ...]]:
    """One program that runs a game's portable predictors for a tick, and the others' problems.

    Nothing is raised, whatever the predictors are: the game must be able to run without them.
    """
    flow = Flow(game)
    portable: list[EntityPredictor | GlobalPredictor] = []
    problems = []
    for predictor in game.predictors:
        if problem := _try_to_add(flow, predictor):
            problems.append(problem)
            # Half of it has been emitted, so begin again with those that came before it.
            flow = Flow(game)
            for earlier in portable:
                _try_to_add(flow, earlier)
        else:
            portable.append(predictor)
    if not portable:
        return b"", tuple(problems)
    flow.emit(Op.STOP)
    try:
        return assemble(flow.code).SerializeToString(), tuple(problems)
    except NotPortable as error:
        return b"", (*problems, Problem(str(place_of_function(portable[0].step)), str(error)))


def _try_to_add(flow: Flow, predictor: EntityPredictor | GlobalPredictor) -> Problem | None:
    flow.place = place_of_function(predictor.step)
    try:
        _add_predictor(flow, predictor)
    except NotPortable as error:
        return Problem(str(flow.place), str(error))
    except RecursionError:
        return Problem(str(flow.place), "its calls or expressions nest too deeply")
    except Exception as error:  # The game's own properties and operators run as it compiles.
        return Problem(str(flow.place), f"{type(error).__name__}: {error}")
    flow.variables = {}
    return None


def _add_predictor(flow: Flow, predictor: EntityPredictor | GlobalPredictor) -> None:
    step, seat = Const(predictor.step), flow.compute(Op.SEAT)
    with suppress(Unreachable):
        if isinstance(predictor, GlobalPredictor):
            calls.call(flow, step, [TheView(), seat, TheInput()])
            return
        table = table_named(flow, predictor.table)
        owner = Const(table.kind.__table__.owner)
        arguments = [step, TheView(), table, owner, seat, TheInput()]
        calls.call(flow, Const(library.step_rows), arguments)
