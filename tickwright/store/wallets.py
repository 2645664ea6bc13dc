"""Each account's balances, and the ledger of every change to them.

A change locks its account first. So one wallet's changes take turns, from however many gateways.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa
import structlog

from tickwright.protocol import TickwrightError, wire
from tickwright.store.accounts import lock_accounts, no_such_account
from tickwright.store.database import Database
from tickwright.store.economy_checks import (
    MAX_AMOUNT,
    MAX_KEY_CHARS,
    MAX_REASON_CHARS,
    NAME,
    NAME_RULE,
    check_integer,
    check_text,
    check_user_id,
    invalid,
    page_size,
)
from tickwright.store.sql_tables import accounts, wallet_balances, wallet_ledger
from tickwright.store.workloads import Work, Workload

log = structlog.get_logger()

Source = Literal["match", "server", "operator"]
"""Who made a change. Each has keys of its own, so a studio may use a match's id as one."""

MAX_CURRENCIES = 256
"""The most currencies in one wallet."""
MAX_CURRENCIES_A_CHANGE = 16
OPENING_KEY = "new_account"
"""The key of the change that gives a new account its balances."""

_PUT_BALANCE = sa.text(
    "INSERT INTO wallet_balances VALUES (:user_id, :currency, :balance) "
    "ON CONFLICT (user_id, currency) DO UPDATE SET balance = excluded.balance"
)
_LAST_NUMBER = (
    sa.select(wallet_ledger.c.number)
    .where(wallet_ledger.c.user_id == accounts.c.id)
    .order_by(wallet_ledger.c.number.desc())
    .limit(1)
    .scalar_subquery()
)
_ACCOUNTS = sa.select(accounts.c.id, _LAST_NUMBER).where(accounts.c.id.in_(sa.bindparam("ids")))
_BALANCES = wallet_balances.select().where(wallet_balances.c.user_id.in_(sa.bindparam("ids")))


@dataclass
class _Wallet:
    """A wallet as a transaction has read it."""

    user_id: str
    last_number: int
    balances: Counter[str] = field(default_factory=Counter)

    def ledger_row(self, amounts: Mapping[str, int], **details: object) -> dict[str, Any]:
        """Make the ledger's row for the wallet's next change."""
        return {
            "user_id": self.user_id,
            "number": self.last_number + 1,
            "amounts": dict(sorted(amounts.items())),
            "balances": {name: self.balances[name] + amounts[name] for name in sorted(amounts)},
            **details,
        }

    def check_fits(self, amounts: Mapping[str, int]) -> None:
        """Raise TickwrightError unless the whole of a change can be made."""
        for currency, amount in sorted(amounts.items()):
            balance = self.balances[currency]
            if balance + amount < 0:
                why = f"not enough {currency}: it takes {-amount}, and the balance is {balance}"
                raise TickwrightError(wire.INSUFFICIENT_FUNDS, why)
            if balance + amount > MAX_AMOUNT:
                why = f"the balance of {currency} would be over {MAX_AMOUNT}"
                raise TickwrightError(wire.WALLET_FULL, why)
        if len(self.balances.keys() | amounts.keys()) > MAX_CURRENCIES:
            why = f"a wallet has at most {MAX_CURRENCIES} currencies"
            raise TickwrightError(wire.WALLET_FULL, why)

    def part_that_fits(self, amounts: Mapping[str, int]) -> dict[str, int]:
        """As much of each amount as keeps the wallet within its limits."""
        new = sorted(amounts.keys() - self.balances.keys())
        left_out = new[MAX_CURRENCIES - len(self.balances) :]
        return {
            currency: max(
                -self.balances[currency], min(amount, MAX_AMOUNT - self.balances[currency])
            )
            for currency, amount in amounts.items()
            if currency not in left_out
        }


class WalletStore:
    """Reads and changes wallets.

    Each method raises TickwrightError for a refusal, and StoreError for an outage.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def balances(self, user_id: str) -> Counter[str]:
        """Return an account's balances by currency, in order of name."""
        check_user_id(user_id)
        found = await self._database.read(lambda db: _read(db, [user_id]), Workload.PLAYER_DATA)
        if not found:
            raise no_such_account(user_id)
        return found[user_id].balances

    async def change(
        self,
        user_id: str,
        amounts: Mapping[str, int],
        *,
        source: Source,
        key: str,
        reason: str,
        also: Callable[[sa.Connection], object] | None = None,
    ) -> wire.LedgerEntry:
        """Add all of these amounts or none, once for each key. Returns the key's ledger entry.

        `also` is further work for the same transaction. A repeat of the key does not run it.
        """
        check_user_id(user_id)
        amounts = checked_amounts(amounts)
        check_text(key, "key", 1, MAX_KEY_CHARS)
        check_text(reason, "reason", 0, MAX_REASON_CHARS)
        with_key = wallet_ledger.select().filter_by(key=key, source=source, user_id=user_id)

        def work(db: sa.Connection) -> wire.LedgerEntry:
            if not lock_accounts(db, [user_id]):
                raise no_such_account(user_id)
            if earlier := db.execute(with_key).first():
                if earlier.amounts != amounts:
                    why = f"key: {key!r} was used for other amounts, {earlier.amounts}"
                    raise TickwrightError(wire.KEY_REUSED, why)
                return _entry(earlier._asdict())
            wallet = _read(db, [user_id])[user_id]
            wallet.check_fits(amounts)
            if also:
                also(db)
            now_ms = self._database.now_ms()
            row = wallet.ledger_row(amounts, source=source, key=key, reason=reason, at_ms=now_ms)
            _write(db, [row])
            return _entry(row)

        return await self._database.transact(work, Workload.PLAYER_DATA)

    def prepare_opening(self, user_id: str, balances: Mapping[str, int]) -> Work[None]:
        """Check a new account's balances now, and return the work that stores them with it."""
        if not balances:
            return lambda _: None
        amounts = checked_amounts(balances)
        wallet = _Wallet(user_id, last_number=0)
        wallet.check_fits(amounts)
        now_ms = self._database.now_ms()
        row = wallet.ledger_row(amounts, source="server", key=OPENING_KEY, reason="", at_ms=now_ms)
        return lambda db: _write(db, [row])

    async def ledger(self, user_id: str, after: str = "", limit: int = 0) -> wire.Ledger:
        """A page of changes, newest first. `after` is the `next` of the page before."""
        check_user_id(user_id)
        size = page_size(limit)
        query = wallet_ledger.select().where(wallet_ledger.c.user_id == user_id)
        if after:
            if not (isinstance(after, str) and re.fullmatch(r"[0-9]{1,18}", after)):
                raise invalid("after", "a ledger's `next`", after)
            query = query.where(wallet_ledger.c.number < int(after))
        query = query.order_by(wallet_ledger.c.number.desc()).limit(size)

        def work(db: sa.Connection) -> wire.Ledger:
            rows = db.execute(query).all()
            if not (rows or db.execute(_ACCOUNTS, {"ids": [user_id]}).first()):
                raise no_such_account(user_id)
            following = str(rows[-1].number) if rows and rows[-1].number > 1 else ""
            return wire.Ledger(entries=[_entry(row._asdict()) for row in rows], next=following)

        return await self._database.read(work, Workload.PLAYER_DATA)


def pay_grants(
    db: sa.Connection,
    match_id: str,
    game: str,
    grants: Mapping[str, Mapping[str, int]],
    now_ms: int,
) -> None:
    """Pay a result's grants, by user id, within its transaction. The accounts must be locked.

    A result must always be stored, so a grant that does not fit is paid in part.
    """
    rows = []
    for user_id, wallet in _read(db, grants).items():
        paid = wallet.part_that_fits(grants[user_id])
        if any(amount > paid.get(name, 0) for name, amount in grants[user_id].items()):
            log.warning("a full wallet took only part of a grant", match=match_id, user=user_id)
        rows.append(
            wallet.ledger_row(paid, source="match", key=match_id, reason=game, at_ms=now_ms)
        )
    if rows:
        _write(db, rows)


def paid_into(db: sa.Connection, user_ids: Collection[str]) -> set[str]:
    """Return which of these accounts the studio's code or an operator has credited outright.

    Any such change may have been a purchase. Starting balances, grants and exchanges were not.
    """
    entry = wallet_ledger.c
    payments = sa.select(entry.user_id).where(
        entry.user_id.in_(list(user_ids)),
        entry.source != "match",
        entry.key != OPENING_KEY,
        # A currency's name has no minus sign, so this is a change that took nothing.
        sa.cast(entry.amounts, sa.Text).not_like("%-%"),
    )
    return set(db.scalars(payments.distinct()))


def checked_amounts(amounts: object) -> dict[str, int]:
    """A copy of the amounts of one change. Raises INVALID_ARGUMENT."""
    if not (isinstance(amounts, Mapping) and 1 <= len(amounts) <= MAX_CURRENCIES_A_CHANGE):
        raise invalid("amounts", f"1 to {MAX_CURRENCIES_A_CHANGE} integers by currency", amounts)
    for currency, amount in amounts.items():
        if not (isinstance(currency, str) and NAME.fullmatch(currency)):
            raise invalid("amounts", f"by currencies whose names are {NAME_RULE}", currency)
        check_integer(amount, f"amounts.{currency}")
    return dict(amounts)


def _read(db: sa.Connection, user_ids: Collection[str]) -> dict[str, _Wallet]:
    """The wallets of those of these accounts that exist."""
    ids = {"ids": list(user_ids)}
    wallets = {user_id: _Wallet(user_id, last or 0) for user_id, last in db.execute(_ACCOUNTS, ids)}
    for user_id, currency, balance in sorted(db.execute(_BALANCES, ids)):
        if user_id in wallets:
            wallets[user_id].balances[currency] = balance
    return wallets


def _write(db: sa.Connection, ledger_rows: list[dict[str, Any]]) -> None:
    db.execute(wallet_ledger.insert(), ledger_rows)
    balances = [
        {"user_id": row["user_id"], "currency": currency, "balance": balance}
        for row in ledger_rows
        for currency, balance in row["balances"].items()
    ]
    if balances:
        db.execute(_PUT_BALANCE, balances)


def _entry(row: Mapping[str, Any]) -> wire.LedgerEntry:
    return wire.LedgerEntry(**{name: value for name, value in row.items() if name != "user_id"})
