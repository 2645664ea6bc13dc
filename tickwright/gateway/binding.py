"""Connects a studio's code, which is written before the server starts, to the running gateway."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tickwright.cluster.bus import as_refusal, unavailable
from tickwright.cluster.errors import StoreError

if TYPE_CHECKING:
    from tickwright.gateway.gateway import Gateway


class Binding:
    """The gateway that runs with one set of hooks, while one does."""

    def __init__(self) -> None:
        self.current_process: Callable[[], Hashable] = lambda: None
        """Names the caller's process. Only a virtual cluster has several that share their hooks."""
        self._gateways: dict[Hashable, Gateway] = {}
        """The running gateways by process, in the order that they started."""

    @property
    def is_bound(self) -> bool:
        """Whether a gateway is running."""
        return bool(self._gateways)

    @contextmanager
    def bound_to(self, gateway: "Gateway") -> Iterator[None]:
        """Send this process's calls to a gateway, until the block ends."""
        process = self.current_process()
        self._gateways[process] = gateway
        try:
            yield
        finally:
            if self._gateways.get(process) is gateway:
                self.forget(process)

    def forget(self, process: Hashable) -> None:
        """Send no more calls to a process's gateway."""
        self._gateways.pop(process, None)

    @contextmanager
    def gateway(self) -> Iterator["Gateway"]:
        """The gateway for one call: the caller's own, or else the one that started last.

        Raises UNAVAILABLE if none is running. A store's failure within the block becomes
        UNAVAILABLE too, so that a studio's code has only TickwrightError to catch.
        """
        if not self._gateways:
            raise unavailable("the server is not running")
        latest = next(reversed(self._gateways.values()))
        try:
            yield self._gateways.get(self.current_process(), latest)
        except StoreError as error:
            raise as_refusal(error) from error
