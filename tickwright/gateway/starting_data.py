"""What a new account starts with, as a studio's `on_new_account` hooks say."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from tickwright.cluster.bus import unavailable
from tickwright.gateway.hooks import LoginAttempt
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError
from tickwright.store.documents import Write
from tickwright.store.wallets import checked_amounts
from tickwright.store.workloads import Work

NEW_ACCOUNT = "new account"
"""The kind under which `on_new_account` hooks are registered."""


@dataclass(frozen=True, kw_only=True)
class StartingData:
    """What a new account starts with. Return it from an `on_new_account` hook.

    It is stored in one transaction with the account.
    """

    balances: Mapping[str, int] = field(default_factory=dict)
    """The opening balances, by currency."""
    documents: Mapping[str, Any] = field(default_factory=dict)
    """The account's first documents: JSON values by key."""


async def ask_for_starting_data(services: Services, attempt: LoginAttempt) -> Work[None]:
    """Ask the hooks, and return the work that stores their answers along with the account.

    Raises REFUSED if a hook refuses, and UNAVAILABLE if one fails or gives what cannot be stored.
    """
    answers = await services.hooks.consult(NEW_ACCOUNT, attempt)
    try:
        data = _merged([each for each in answers if each is not None])
        writes = [Write(key, value) for key, value in data.documents.items()]
        write_documents = services.documents.prepare(attempt.user_id, writes)
        open_wallet = services.wallets.prepare_opening(attempt.user_id, data.balances)
    except (TickwrightError, TypeError) as error:
        services.hooks.note_failure(NEW_ACCOUNT, error)
        raise unavailable("the account could not be set up; try again shortly") from None

    def store(db: sa.Connection) -> None:
        write_documents(db)
        open_wallet(db)

    return store


def _merged(answers: Sequence[object]) -> StartingData:
    """Merge several hooks' answers. Balances add up, and of two documents the later is kept."""
    balances: Counter[str] = Counter()
    documents: dict[str, Any] = {}
    for each in answers:
        if not isinstance(each, StartingData):
            raise TypeError(f"on_new_account should return StartingData or None, not {each!r:.60}")
        if not isinstance(each.documents, Mapping):
            raise TypeError(f"documents: it should be values by key, not {each.documents!r:.60}")
        if each.balances:
            balances.update(checked_amounts(each.balances))
        documents.update(each.documents)
    return StartingData(balances=balances, documents=documents)
