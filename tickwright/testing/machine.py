"""The first release's name for `VirtualProcess`, for tests that were written against it."""

from tickwright.testing.process import VirtualProcess as Machine

__all__ = ["Machine"]
