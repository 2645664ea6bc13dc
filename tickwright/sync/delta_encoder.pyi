from typing import Self, final

from tickwright.sync.picture import Picture
from tickwright.sync.schema import WireSchema

@final
class DeltaEncoder:
    def __new__(cls, schema: WireSchema) -> Self: ...
    def encode(self, old: Picture | None, new: Picture) -> bytes: ...
