"""`server.wallet` and `server.leaderboards`: the economy as a studio's own code uses it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tickwright.gateway.binding import Binding
from tickwright.protocol import wire
from tickwright.store.board_rules import Leaderboard, add_board
from tickwright.store.documents import Write
from tickwright.store.economy_checks import USUAL_PAGE, check_user_id


class Wallet:
    """Every account's balances, as `server.wallet`.

    Players can read their own, but not change them.

    Each method raises TickwrightError: INVALID_ARGUMENT, NOT_FOUND for an account that does not
    exist, or UNAVAILABLE while the database is.
    """

    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    async def balances(self, user_id: str) -> Counter[str]:
        """Return an account's balances by currency. A currency that it has never had reads as 0."""
        with self._binding.gateway() as gateway:
            return await gateway.services.wallets.balances(user_id)

    async def change(
        self,
        user_id: str,
        amounts: Mapping[str, int],
        *,
        key: str,
        reason: str = "",
        writes: Sequence[Write] = (),
    ) -> wire.LedgerEntry:
        """Add `amounts`, by currency, to an account's balances, and return the ledger's entry.

        A negative amount spends. All of the amounts apply, or none. `reason` is kept in the ledger.

        A repeat of `key` changes nothing and returns the first entry, so after UNAVAILABLE it is
        safe to call again. Also raises INSUFFICIENT_FUNDS, WALLET_FULL, and KEY_REUSED if the key
        was used with other amounts.

        `writes` change the account's documents in the same transaction, and raise as they do in
        `storage.write`. A repeat of the key does not make them again.
        """
        with self._binding.gateway() as gateway:
            write_documents = (
                gateway.services.documents.prepare(user_id, writes) if writes else None
            )
            return await gateway.services.wallets.change(
                user_id, amounts, source="server", key=key, reason=reason, also=write_documents
            )

    async def ledger(
        self, user_id: str, *, after: str = "", limit: int = USUAL_PAGE
    ) -> wire.Ledger:
        """Return a page of an account's changes, newest first.

        `after` is an earlier page's `next`.
        """
        with self._binding.gateway() as gateway:
            return await gateway.services.wallets.ledger(user_id, after, limit)


class Leaderboards:
    """Declares, feeds and reads leaderboards, as `server.leaderboards`.

    Each coroutine raises TickwrightError: INVALID_ARGUMENT, NOT_FOUND for a board that is not
    declared, or UNAVAILABLE while the database is.
    """

    def __init__(self, binding: Binding, declared: dict[str, Leaderboard]) -> None:
        self._binding = binding
        self._declared = declared

    def declare(self, board: Leaderboard) -> None:
        """Add a leaderboard.

        Raises `TypeError` for anything but a `Leaderboard`, and `ValueError` if another board has
        its name or there are too many.
        """
        if not isinstance(board, Leaderboard):
            raise TypeError(f"declare takes a Leaderboard, not {board!r:.60}")
        add_board(self._declared, board)

    async def submit(self, name: str, user_id: str, value: int, *, key: str = "") -> bool:
        """Give a board a value for a player. A board that keeps a sum needs a `key`.

        Returns False, and changes nothing, if the key was seen before or the player is banned.
        Also raises KEY_REUSED if the key was used with another value.
        """
        with self._binding.gateway() as gateway:
            return await gateway.services.leaderboards.submit(name, user_id, value, key)

    async def top(
        self, name: str, *, limit: int = USUAL_PAGE, after: str = "", periods_ago: int = 0
    ) -> wire.LeaderboardPage:
        """Return a page of a board's best entries.

        `after` is an earlier page's `next`. `periods_ago` is 0 for the present period, 1 for the
        one before, and so on.
        """
        with self._binding.gateway() as gateway:
            return await gateway.services.leaderboards.page(
                name, limit=limit, after=after, periods_ago=periods_ago
            )

    async def around(
        self, name: str, user_id: str, *, limit: int = USUAL_PAGE, periods_ago: int = 0
    ) -> wire.LeaderboardPage:
        """Return a player's entry among its neighbours, or an empty page if there is none."""
        check_user_id(user_id)
        with self._binding.gateway() as gateway:
            return await gateway.services.leaderboards.page(
                name, limit=limit, around=user_id, periods_ago=periods_ago
            )

    async def remove(self, user_id: str, *, name: str = "", periods_ago: int | None = None) -> int:
        """Delete a player's entries, and return how many there were.

        With `name`, only that board's are deleted, and with `periods_ago`, only that period's.
        """
        with self._binding.gateway() as gateway:
            return await gateway.services.leaderboards.remove(user_id, name, periods_ago)
