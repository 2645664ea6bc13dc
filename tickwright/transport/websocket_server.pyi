from typing import final

from tickwright.transport.layer import Layer

@final
class WebSocketServerLayer(Layer): ...
