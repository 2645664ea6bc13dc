"""Ends for a stack of transport layers, to test a layer with no socket."""

from tickwright.transport.layer import Layer, stack


class Wire(Layer):
    """A bottom that keeps what is written."""

    def __init__(self):
        self.written = []
        self.finished = False

    def write(self, data):
        self.written.append(data)

    def finish(self, error):
        self.finished = True


class Sink(Layer):
    """A top that keeps what arrives, and finishes the stack as a connection would."""

    def __init__(self):
        self.received = b""
        self.fault = None
        self.ended = False

    def receive(self, data, arrived_at):
        self.received += data

    def on_eof(self, may_reply):
        self.ended = True
        self.finish(None)

    def on_fault(self, error):
        self.fault = error
        self.finish(error)


def between_ends(layer):
    """Put a layer between a new `Wire` and `Sink`, and return those."""
    ends = Wire(), Sink()
    stack(ends[0], layer, ends[1])
    return ends


def layer_above(bottom, kind):
    """The first layer of a kind in a stack, or None."""
    while bottom is not None and not isinstance(bottom, kind):
        bottom = bottom.above
    return bottom


def client_frame(opcode, payload=b"", *, final=True):
    """A short WebSocket frame, as a client sends it."""
    masked = bytes(byte ^ b"mask"[place % 4] for place, byte in enumerate(payload))
    return bytes([0x80 * final | opcode, 0x80 | len(payload)]) + b"mask" + masked
