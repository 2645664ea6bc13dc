"""Live journals on Redis or Valkey.

Each has three keys: its owner's epoch, its bytes, and a hash with the rest of its `Layout`. An
earlier release's journal lacks the hash, and so reads as one open segment. One set has the ids of
the matches whose closed segments wait for the archive.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tickwright.cluster.errors import Condition, OutageError
from tickwright.cluster.redis_connection import RedisConnection, Script
from tickwright.store.journal_store import Append, AppendOutcome, Layout
from tickwright.store.journal_tail import ORIGIN, Mark
from tickwright.store.journals import FENCE_LIFE_S

_MAX_ARGUMENT_BYTES = 1 << 19
"""The most bytes in one argument. Redis hangs up past `proto-max-bulk-len`, which may be 1 MB."""
_KEY_KINDS = ("epoch", "journal", "marks")
# An append is on every tick's path, so its keys' names and its outcomes are looked up, not made.
_NAMED_JOURNALS = 4096
_OUTCOMES = {each.value: each for each in AppendOutcome}

# A mark is stored as "offset,checksum,tick". `freed` is the number of bytes between the header and
# the base, so a byte's place in the key is its offset less that.
_SHARED = f"""
local function offset_of(mark) return tonumber(string.match(mark or '0', '%d+')) end

local function layout_of(fence, journal, marks)
  local owner, held = redis.call('GET', fence) or '0', redis.call('STRLEN', journal)
  if held == 0 then return {{owner, 0}} end
  local fields = redis.call('HMGET', marks, 'freed', 'author', 'header', 'base', 'carried', 'open')
  fields[1] = held + tonumber(fields[1] or 0)
  return {{owner, unpack(fields)}}
end

local function is_unchanged()
  local layout = layout_of(KEYS[1], KEYS[2], KEYS[3])
  return layout[1] == ARGV[1] and (layout[3] or '0') == ARGV[2]
    and offset_of(layout[5]) == tonumber(ARGV[3])
end

local function keep(marks) redis.call('EXPIRE', marks, {2 * FENCE_LIFE_S}) end
"""

# Each journal's values are "epoch offset truncates pieces extra", and then that many pieces.
# Writing at an offset makes a repeat harmless. The last piece is written first, so that a journal
# that would grow too long is left as it was.
_APPEND = Script(f"""{_SHARED}
local function note_opening(marks, epoch, extra, offset, has_cut)
  local open, header, carry_bytes, base, match_id =
    string.match(extra, '(%S+) (%d+) (%d+) (%S+) (.+)')
  redis.call('HSET', marks, 'author', epoch, 'header', header, 'open', open)
  if base ~= '-' then
    redis.call('HSET', marks, 'freed', offset, 'base', base, 'carried', base)
  elseif has_cut and offset_of(redis.call('HGET', marks, 'carried')) > offset then
    redis.call('HSET', marks, 'carried', redis.call('HGET', marks, 'base') or '0,0,0')
  end
  keep(marks)
  local closed = offset_of(open) - offset_of(redis.call('HGET', marks, 'carried'))
  if closed > 0 and closed >= tonumber(carry_bytes) then
    redis.call('SADD', KEYS[#KEYS], match_id)
  end
end

local function append(fence, journal, marks, epoch, offset, truncates, extra, first, last)
  local owner = tonumber(redis.call('GET', fence) or 0)
  if owner > tonumber(epoch) then return {AppendOutcome.FENCED.value} end
  local held = redis.call('STRLEN', journal)
  local is_new = owner < tonumber(epoch)
  local replaces = extra ~= '' and not string.find(extra, ' %- ')
  local place = 0
  if not replaces then
    local freed = held > 0 and redis.call('HMGET', marks, 'freed', 'base') or {{}}
    place = offset - tonumber(freed[1] or 0)
    if offset < offset_of(freed[2]) or (offset > 0 and (is_new or held < place)) then
      return {AppendOutcome.BEHIND.value}
    end
  end
  for piece = last, first, -1 do
    local start = place + (piece - first) * {_MAX_ARGUMENT_BYTES}
    local reply = redis.pcall('SETRANGE', journal, start, ARGV[piece])
    if type(reply) == 'table' then
      if string.find(reply.err, 'OOM') then return {AppendOutcome.FULL.value} end
      if string.find(reply.err, 'maximum allowed size') then
        return {AppendOutcome.TOO_LONG.value}
      end
      return reply
    end
  end
  local finish = place + (last - first) * {_MAX_ARGUMENT_BYTES} + #ARGV[last]
  if held > finish and (truncates or is_new) then
    redis.call('SET', journal, finish > 0 and redis.call('GETRANGE', journal, 0, finish - 1) or '')
  end
  redis.call('SET', fence, epoch, 'EX', {FENCE_LIFE_S})
  redis.call('EXPIRE', journal, {FENCE_LIFE_S})
  if held == 0 then redis.call('DEL', marks) end
  if extra ~= '' then note_opening(marks, epoch, extra, offset, truncates or is_new) end
  return {AppendOutcome.STORED.value}
end

local outcomes, at = {{}}, 1
for n = 1, (#KEYS - 1) / 3 do
  local epoch, offset, truncates, pieces, extra =
    string.match(ARGV[at], '(%d+) (%d+) (%d) (%d+) (.*)')
  local last = at + tonumber(pieces)
  outcomes[n] = append(KEYS[3 * n - 2], KEYS[3 * n - 1], KEYS[3 * n],
    epoch, tonumber(offset), truncates == '1', extra, at + 1, last)
  if type(outcomes[n]) == 'table' then return outcomes[n] end
  at = last + 1
end
return outcomes
""")
# The DEL lets this script run on a full server, where sealing is what frees memory.
_TAKE = Script(f"""{_SHARED}
if tonumber(redis.call('GET', KEYS[1]) or 0) > tonumber(ARGV[1]) then return false end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'EX', {FENCE_LIFE_S})
return layout_of(KEYS[1], KEYS[2], KEYS[3])
""")
_READ = Script(f"""{_SHARED}
return is_unchanged() and redis.call('GETRANGE', KEYS[2], ARGV[4], ARGV[5])
""")
# A journal that has nothing to carry, or has expired, leaves the set here.
_LAYOUTS = Script(f"""{_SHARED}
local layouts = {{}}
for n, match_id in ipairs(ARGV) do
  layouts[n] = layout_of(KEYS[3 * n - 2], KEYS[3 * n - 1], KEYS[3 * n])
  if offset_of(layouts[n][7]) <= offset_of(layouts[n][6]) then
    redis.call('SREM', KEYS[#KEYS], match_id)
  end
end
return layouts
""")
# The HDEL lets it work on a full server. Only a gateway that has caught up with the open segment
# frees anything, so what is copied here is short. UNLINK frees a long value in the background.
_NOTE_CARRIED = Script(f"""{_SHARED}
local journal, marks, carried, frees = KEYS[2], KEYS[3], ARGV[5], ARGV[6] == '1'
local fields = redis.call('HMGET', marks, 'carried', 'freed', 'header', 'open')
local place = offset_of(carried) - tonumber(fields[2] or 0)
if not is_unchanged() or offset_of(fields[1]) ~= tonumber(ARGV[4])
  or place > redis.call('STRLEN', journal) or (frees and offset_of(carried) > offset_of(fields[4]))
then return 0 end
redis.call('HDEL', marks, 'carried')
redis.call('HSET', marks, 'carried', carried)
if frees then
  local header = tonumber(fields[3])
  local kept = redis.call('GETRANGE', journal, 0, header - 1)
    .. redis.call('GETRANGE', journal, place, -1)
  redis.call('UNLINK', journal)
  redis.call('SET', journal, kept, 'EX', {FENCE_LIFE_S})
  redis.call('HSET', marks, 'freed', offset_of(carried) - header, 'base', carried)
end
keep(marks)
return 1
""")
_FREE = Script("""
if tonumber(redis.call('GET', KEYS[1]) or 0) > tonumber(ARGV[1]) then return 0 end
return redis.call('UNLINK', KEYS[2], KEYS[3])
""")


class RedisJournalStore:
    """A `JournalStore`. The directory opens the connection, and keeps it on the primary."""

    def __init__(self, connection: RedisConnection) -> None:
        self._connection = connection
        self._waiting_key = f"{connection.prefix}closed-segments".encode()
        self._keys = lru_cache(_NAMED_JOURNALS)(self._name_keys)

    async def append(self, batch: Sequence[Append]) -> list[AppendOutcome]:
        """Try a batch of appends in one script, and return the outcome of each."""
        keys: list[bytes] = []
        values: list[bytes] = []
        for each in batch:
            pieces = _pieces(each.records)
            extra = _extra(each) if each.opening else b""
            keys += self._keys(each.match_id)
            values.append(
                b"%d %d %d %d %s" % (each.epoch, each.offset, each.truncates, len(pieces), extra)
            )
            values += pieces
        keys.append(self._waiting_key)
        return [_OUTCOMES[each] for each in await self._connection.run(_APPEND, keys, values)]

    def explain(self, match_id: str, refusal: AppendOutcome) -> OutageError:
        """Say which of Redis's limits refused an append, and what to change."""
        if refusal is AppendOutcome.FULL:
            return self._connection.report_full()
        return OutageError(
            f"the journal of match {match_id} has reached the proto-max-bulk-len of the directory "
            f"at {self._connection.place}; raise that, or lower max_match_megabytes",
            Condition.JOURNAL_TOO_LONG,
        )

    async def take(self, match_id: str, epoch: int) -> Layout | None:
        """Shut out earlier epochs, and return the layout. None if a later epoch has the journal."""
        fields = await self._run(_TAKE, self._keys(match_id), [epoch])
        return None if fields is None else _layout(fields)

    async def read(self, match_id: str, layout: Layout, start: int, end: int) -> bytes | None:
        """Read the bytes between two offsets.

        None if they are gone, or the layout is out of date.
        """
        freed = layout.base.offset - layout.header_size if start >= layout.base.offset > 0 else 0
        values = [*_identity(layout), start - freed, end - freed - 1]
        data: bytes | None = await self._run(_READ, self._keys(match_id), values)
        return data if data and len(data) == end - start else None

    async def waiting(self, limit: int) -> dict[str, Layout]:
        """Return a random few of the journals that have closed segments to carry."""
        members = await self._connection.call_in_turn(
            lambda client: client.srandmember(self._waiting_key, limit)
        )
        if not members:
            return {}
        match_ids = [each.decode() for each in members]
        keys = [key for match_id in match_ids for key in self._keys(match_id)]
        layouts = map(_layout, await self._run(_LAYOUTS, [*keys, self._waiting_key], match_ids))
        return {
            match_id: layout
            for match_id, layout in zip(match_ids, layouts, strict=True)
            if layout.carried.offset < layout.open.offset
        }

    async def note_carried(self, match_id: str, layout: Layout, carried: Mark) -> bool:
        """Move `carried` on, and free the bytes before it if it has reached the open segment."""
        frees = layout.frees_at(carried)
        values = [*_identity(layout), layout.carried.offset, _text_of(carried), int(frees)]
        return bool(await self._run(_NOTE_CARRIED, self._keys(match_id), values))

    async def free(self, match_id: str, epoch: int) -> None:
        """Delete a journal's bytes and marks, unless a later epoch has taken it."""
        await self._run(_FREE, self._keys(match_id), [epoch])

    async def erase(self, match_id: str) -> None:
        """Delete a sealed journal's bytes and marks. Its fence stays until it expires."""
        _, *keys = self._keys(match_id)
        await self._connection.call_in_turn(lambda client: client.unlink(*keys))

    async def _run(self, script: Script, keys: Sequence[bytes], values: Sequence[object]) -> Any:
        return await self._connection.call_in_turn(lambda client: script.run(client, keys, values))

    def _name_keys(self, match_id: str) -> tuple[bytes, ...]:
        prefix = self._connection.prefix
        return tuple(f"{prefix}{each}:{match_id}".encode() for each in _KEY_KINDS)


def _pieces(records: bytes) -> list[bytes]:
    if len(records) <= _MAX_ARGUMENT_BYTES:
        return [records]
    starts = range(0, len(records), _MAX_ARGUMENT_BYTES)
    return [records[start : start + _MAX_ARGUMENT_BYTES] for start in starts]


def _extra(append: Append) -> bytes:
    """The values of an append that has an `opening`."""
    assert append.opening
    mark, header_size, carry_bytes = append.opening
    base = _text_of(append.new_base) if append.new_base else "-"
    return f"{_text_of(mark)} {header_size} {carry_bytes} {base} {append.match_id}".encode()


def _identity(layout: Layout) -> list[int]:
    """Return the parts of a layout that the scripts' `is_unchanged` compares."""
    return [layout.owner, layout.author, layout.base.offset]


def _text_of(mark: Mark) -> str:
    return ",".join(map(str, mark))


def _layout(fields: Sequence[Any]) -> Layout:
    if len(fields) == 2:  # The journal is empty, or has expired.
        return Layout(int(fields[0]), 0)
    owner, size, author, header_size, *texts = fields
    marks = [Mark(*map(int, text.split(b","))) if text else ORIGIN for text in texts]
    return Layout(int(owner), size, int(author or 0), int(header_size or 0), *marks)
