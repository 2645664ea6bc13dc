"""An authoritative multiplayer game server.

Write games against `tickwright.sim`, connect with `tickwright.clients`, and test with
`tickwright.testing`. The other packages are the server's own.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
