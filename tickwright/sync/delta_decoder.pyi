from typing import Self, final

from tickwright.sync.picture import Picture
from tickwright.sync.schema import WireSchema

@final
class DeltaDecoder:
    def __new__(cls, schema: WireSchema) -> Self: ...
    def decode(self, old: Picture | None, tick: int, delta: bytes) -> Picture: ...
