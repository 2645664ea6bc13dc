"""The predictor of a client that has no game code: the program that came with the schema."""

from tickwright.portable.bytecode import ProgramError
from tickwright.portable.interpreter import Interpreter
from tickwright.sim import Input, View


class ServedPredictor:
    """Once its program is refused or stopped, it has a `failure` and changes nothing more."""

    def __init__(self, program: bytes) -> None:
        self.failure: ProgramError | None = None
        self._program = program
        self._interpreter: Interpreter | None = None

    def step(self, view: View, seat: int, controls: Input) -> None:
        if self.failure:
            return
        try:
            if self._interpreter is None:
                self._interpreter = Interpreter(self._program, view, type(controls))
            self._interpreter.step(view, seat, controls)
        except ProgramError as error:
            self.failure = error
