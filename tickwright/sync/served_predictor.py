"""The predictor of a client that has no game code: the program that came with the schema."""

from tickwright.portable.bytecode import ProgramError
from tickwright.portable.interpreter import Interpreter
from tickwright.sim import Input, View


class ServedPredictor:
    """Runs the server's bytecode as a `GlobalPredictor`'s step."""

    def __init__(self, program: bytes) -> None:
        self.failure: ProgramError | None = None
        """The final fault if there has been one, and otherwise the first."""
        self._program = program
        self._interpreter: Interpreter | None = None

    def step(self, view: View, seat: int, controls: Input) -> None:
        """Predict one tick. A fault changes nothing, and after a final one no step does."""
        if self.failure and self.failure.is_final:
            return
        try:
            if self._interpreter is None:
                self._interpreter = Interpreter(self._program, view, type(controls))
            self._interpreter.step(view, seat, controls)
        except ProgramError as error:
            if error.is_final or not self.failure:
                self.failure = error
