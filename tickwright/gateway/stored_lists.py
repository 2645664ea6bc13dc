"""The operator's lists that come from storage. Any gateway can answer them, with no lobby."""

from collections.abc import Sequence

from tickwright.gateway.admin_lists import PAGE, Json, listing, matching
from tickwright.gateway.services import Services
from tickwright.store.account_lists import AccountLists
from tickwright.store.accounts import FOR_EVER_MS
from tickwright.store.folder import replay_name
from tickwright.store.paging import Page, PageRequest
from tickwright.store.replay_index import Entry
from tickwright.store.result_lists import ResultLists
from tickwright.store.results import describe, seats_in_words
from tickwright.store.search import search_words
from tickwright.store.sleeping import SleepingMatches
from tickwright.store.stuck_deliveries import StuckDeliveries

SEARCHED_FILES = 10 * PAGE
"""How many files one search of the archive reads, unless it has an offset to pass over."""


class StoredLists:
    """Reads pages of accounts, bans, results, sleeping matches, deliveries and replays."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._account_lists = AccountLists(services.database)
        self._result_lists = ResultLists(services.database)
        self._stuck = StuckDeliveries(services.database)

    async def page(self, kind: str, search: str, offset: int, after: str = "") -> Json:
        """A page of a list. `after` is the `next` of an earlier page."""
        readers = {
            "accounts": self._accounts,
            "results": self._results,
            "bans": self._bans,
            "deliveries": self._stuck.page,
            "sleeping": self._sleeping,
        }
        request = PageRequest(PAGE, offset, after)
        if kind in readers:
            page = await readers[kind](search_words(search), request)
        else:
            page = await self._files(kind, search, request)
        return listing(kind, page.rows) | {"more": page.more, "next": page.next}

    async def _accounts(self, words: Sequence[str], request: PageRequest) -> Page[Json]:
        page = await self._account_lists.everyone(words, request)
        now_ms = self._services.database.now_ms()
        rows = [
            {
                "id": account.id,
                "name": account.name,
                "username": username,
                "guest": account.guest,
                "banned": account.banned_until_ms > now_ms,
                "seen_at_ms": account.seen_at_ms,
            }
            for account, username in page.rows
        ]
        return Page(rows, page.more, page.next)

    async def _results(self, words: Sequence[str], request: PageRequest) -> Page[Json]:
        page = await self._result_lists.page(words, request)
        names = [replay_name(each.result.match_id) for each in page.rows]
        kept = await self._services.archive.existing(names)
        rows = [
            describe(each) | {"has_replay": name in kept}
            for each, name in zip(page.rows, names, strict=True)
        ]
        return Page(rows, page.more, page.next)

    async def _sleeping(self, words: Sequence[str], request: PageRequest) -> Page[Json]:
        page = await SleepingMatches(self._services.database).page(words, request)
        rows = [
            {
                "id": each.match_id,
                "game": each.room.state.settings.game,
                "players": [member.name for member in (*each.room.away, *each.room.state.members)],
                "slept_at_ms": each.slept_at_ms,
                "wake_at_ms": max(each.wake_at_ms, each.slept_at_ms),
            }
            for each in page.rows
        ]
        return Page(rows, page.more, page.next)

    async def _bans(self, words: Sequence[str], request: PageRequest) -> Page[Json]:
        page = await self._account_lists.banned(words, request)
        rows = [
            {
                "id": each.id,
                "name": each.name,
                "reason": each.ban_reason,
                "until_ms": each.banned_until_ms if each.banned_until_ms < FOR_EVER_MS else None,
            }
            for each, _ in page.rows
        ]
        return Page(rows, page.more, page.next)

    async def _files(self, kind: str, search: str, request: PageRequest) -> Page[Json]:
        """Read a page of replays or desync reports.

        A search that is a match's id, or its replay's name, finds that replay however old.
        """
        archive = self._services.archive
        reports = kind == "desyncs"
        if not search:
            page = await archive.page(request, reports=reports)
            return Page(await self._described(page.rows), page.more, page.next)
        named = await archive.find(replay_name(search.strip().lower().removesuffix(".replay")))
        if named and not reports:
            return Page((await self._described([named]))[request.offset :], more=False, next="")
        found: list[tuple[Json, Entry]] = []
        after = request.after
        searched = 0
        while True:
            page = await archive.page(PageRequest(PAGE, after=after), reports=reports)
            entries = {each.name: each for each in page.rows}
            rows = matching(kind, await self._described(page.rows), search)
            found += [(row, entries[row["name"]]) for row in rows]
            after = page.next
            searched = searched + PAGE
            wanted = found[request.offset : request.offset + PAGE]
            if len(found) > request.offset + PAGE:
                return Page([row for row, _ in wanted], more=True, next=wanted[-1][1].cursor())
            if not after or (searched >= SEARCHED_FILES and not request.offset):
                return Page([row for row, _ in wanted], more=False, next=after)

    async def _described(self, entries: Sequence[Entry]) -> list[Json]:
        """Add each file's game and players.

        A desync report of a match that is still running has no game or players yet.
        """
        match_ids = [each.name.partition(".")[0] for each in entries]
        past = await self._services.results.past(match_ids)
        results = {each.result.match_id: describe(each) for each in past}
        return [
            {
                "name": entry.name,
                "match": match_id,
                "game": results[match_id]["game"] if match_id in results else "",
                "players": seats_in_words(results[match_id]) if match_id in results else "",
                "bytes": entry.size,
                "saved_at_ms": entry.saved_at_ms,
            }
            for entry, match_id in zip(entries, match_ids, strict=True)
        ]
