"""What a studio's own code can ask of the server, from a hook, a route or a test."""

from tickwright.gateway.economy import Leaderboards, Wallet
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.storage import Storage


class Facade:
    """The members that `Server` and `virtual_server`'s server have in common.

    Each member keeps only the hooks' `Binding`, and finds the gateway when it is called. So it may
    be taken before the server starts, and works under whichever gateway is given these hooks.
    """

    def __init__(self, hooks: Hooks) -> None:
        self.hooks = hooks
        self.wallet = Wallet(hooks.binding)
        self.leaderboards = Leaderboards(hooks.binding, hooks.leaderboards)
        self.storage = Storage(hooks)
