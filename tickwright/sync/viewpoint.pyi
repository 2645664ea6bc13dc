from typing import Self, final

from tickwright.sim import Event
from tickwright.sync.picture import Picture
from tickwright.sync.scene import Scene

@final
class Viewpoint:
    def __new__(
        cls,
        source: Scene,
        *,
        seat: int = ...,
        team: int = ...,
        all_seeing: bool = False,
        whole: bool = False,
    ) -> Self: ...
    @property
    def picture(self) -> Picture: ...
    @property
    def previous(self) -> Picture: ...
    def set_viewport(self, x: int, y: int, half_width: int, half_height: int) -> None: ...
    def look(self) -> Picture: ...
    def hears(self, event: Event) -> int | None: ...
