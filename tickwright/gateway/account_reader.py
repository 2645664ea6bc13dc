"""Reads the accounts of many logins in one transaction."""

import asyncio
from itertools import islice

from tickwright.cluster.background import Background
from tickwright.store.accounts import Account, Accounts

_ACCOUNTS_A_TRANSACTION = 500
_Callers = dict[str, list[asyncio.Future[Account | None]]]
"""The callers who wait for accounts, by user id."""


class AccountReader:
    """Batches reads of accounts: while one transaction runs, callers gather for the next.

    Nothing is cached, and each read begins after it was asked for, so it sees any earlier ban.
    """

    def __init__(self, accounts: Accounts, tasks: Background) -> None:
        self._accounts = accounts
        self._tasks = tasks
        self._waiting: _Callers = {}
        self._batch: _Callers = {}
        self._is_reading = False

    async def visit(self, user_id: str) -> Account | None:
        """Read an account, and note that it was seen just now. Raises StoreError."""
        answer: asyncio.Future[Account | None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(user_id, []).append(answer)
        if not self._is_reading:
            self._is_reading = True
            self._tasks.spawn(self._read_all()).add_done_callback(self._cancel_if_closed)
        return await answer

    async def _read_all(self) -> None:
        while self._waiting:
            user_ids = list(islice(self._waiting, _ACCOUNTS_A_TRANSACTION))
            self._batch = {each: self._waiting.pop(each) for each in user_ids}
            await self._read(self._batch)
        self._batch = {}
        self._is_reading = False

    def _cancel_if_closed(self, reading: asyncio.Task[None]) -> None:
        """Cancel the waiting callers if the gateway has closed. Some are not its own tasks."""
        if reading.cancelled():
            for answers in (*self._batch.values(), *self._waiting.values()):
                for answer in answers:
                    answer.cancel()
            self._waiting = {}
            self._is_reading = False

    async def _read(self, batch: _Callers) -> None:
        found: dict[str, Account] = {}
        failure = None
        try:
            found = await self._accounts.visit_many(list(batch))
        except Exception as error:
            failure = error
        for user_id, answers in batch.items():
            for answer in answers:
                if answer.cancelled():
                    continue
                if failure:
                    answer.set_exception(failure)
                else:
                    answer.set_result(found.get(user_id))
