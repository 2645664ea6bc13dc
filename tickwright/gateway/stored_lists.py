"""The operator's lists that come from storage. Any gateway can answer them, with no lobby."""

from collections.abc import Sequence

from tickwright.gateway.admin_lists import PAGE, Json, listing, matching
from tickwright.gateway.services import Services
from tickwright.store.accounts import FOR_EVER_MS
from tickwright.store.archive import Entry
from tickwright.store.folder import replay_name
from tickwright.store.results import describe, seats_in_words
from tickwright.store.search import search_words


class StoredLists:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def page(self, kind: str, search: str, offset: int) -> Json:
        if kind == "accounts":
            return listing(kind, await self._accounts(search, offset))
        if kind == "results":
            return listing(kind, await self._results(search, offset))
        if kind == "bans":
            return listing(kind, await self._bans(), search, offset)
        return listing(kind, await self._files(kind, search, offset))

    async def _accounts(self, search: str, offset: int) -> list[Json]:
        found = await self._services.accounts.search(search_words(search), offset, PAGE + 1)
        now_ms = self._services.database.now_ms()
        return [
            {
                "id": account.id,
                "name": account.name,
                "username": username,
                "guest": account.guest,
                "banned": account.banned_until_ms > now_ms,
                "seen_at_ms": account.seen_at_ms,
            }
            for account, username in found
        ]

    async def _results(self, search: str, offset: int) -> list[Json]:
        """A search that is an account's id gives that account's matches."""
        results = self._services.results
        found = await results.history(search.strip(), offset, PAGE + 1)
        if search.strip() and not found:
            found = await results.search(search_words(search), offset, PAGE + 1)
        names = [replay_name(each.result.match_id) for each in found]
        kept = await self._services.archive.existing(names)
        return [
            describe(each) | {"has_replay": name in kept}
            for each, name in zip(found, names, strict=True)
        ]

    async def _bans(self) -> list[Json]:
        return [
            {
                "id": each.id,
                "name": each.name,
                "reason": each.ban_reason,
                "until_ms": each.banned_until_ms if each.banned_until_ms < FOR_EVER_MS else None,
            }
            for each in await self._services.accounts.banned()
        ]

    async def _files(self, kind: str, search: str, offset: int) -> list[Json]:
        entries = await self._services.archive.entries()
        entries = [e for e in entries if e.name.endswith(".replay") == (kind == "replays")]
        if not search:
            return await self._described(entries[offset : offset + PAGE + 1])
        found: list[Json] = []
        for start in range(0, len(entries), PAGE):
            found += matching(kind, await self._described(entries[start : start + PAGE]), search)
            if len(found) > offset + PAGE:
                break
        return found[offset:]

    async def _described(self, entries: Sequence[Entry]) -> list[Json]:
        """A desync report of a match that is still running has no game or players yet."""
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
