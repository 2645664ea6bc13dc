"""What a client sees of a game: its tables, events, input, commands, options and enums."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from inspect import cleandoc
from typing import Any

from tickwright.sim import Audience, Event, Game, Option, Row
from tickwright.sim.commands import COMMAND_FIELDS_START
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sim.schema import INT64_MAX, INT64_MIN, Column
from tickwright.sync.schema import schema_of, sent_columns

GENERATED_MARK = "Written by `tickwright generate`. Do not edit."
"""In the first line of every generated file. A file that lacks it is never overwritten."""
_NAME_LISTS = ("tags", "cues")


class FieldType(Enum):
    """The kinds of value that generated code tells apart in a row's field."""

    INTEGER = auto()
    FIXED = auto()
    BOOLEAN = auto()
    ENUM = auto()
    TEXT = auto()


def type_of(field: Column) -> FieldType:
    if field.text_bytes:
        return FieldType.TEXT
    if field.enum:
        return FieldType.ENUM
    if field.boolean:
        return FieldType.BOOLEAN
    return FieldType.FIXED if field.fixed else FieldType.INTEGER


def may_be_hidden(field: Column) -> bool:
    """Whether some client reads 0, or no text, in place of the field's value."""
    return field.audience is not Audience.EVERYONE


def is_required(field: Column) -> bool:
    """Whether a command must give the field, since its default is out of range."""
    return not field.low <= field.default <= field.high


def range_notes(field: Column) -> list[str]:
    """A sentence that gives the field's range in raw cells, if it has one."""
    if field.low > INT64_MIN and field.high < INT64_MAX:
        return [f"From {field.low} to {field.high}."]
    if field.low > INT64_MIN:
        return [f"At least {field.low}."]
    return [f"At most {field.high}."] if field.high < INT64_MAX else []


@dataclass(frozen=True)
class Record:
    """A table, an event, a command or the input."""

    name: str
    """As the schema has it, which is how generated code must find it."""
    doc: str
    fields: tuple[Column, ...]
    """Without the id, and with one for each text."""
    smooth: frozenset[str]
    """The names of the fields that are drawn between their values."""


@dataclass(frozen=True)
class GameDescription:
    """It has only what every client is sent, so a client learns no secret from it."""

    name: str
    tables: tuple[Record, ...]
    events: tuple[Record, ...]
    commands: tuple[Record, ...]
    input: Record
    options: tuple[Option, ...]
    picks: tuple[str, ...]
    content_ids: Mapping[str, Mapping[str, int]]
    """For each section of the content whose definitions have ids, each one's id by its name."""
    content_names: Mapping[str, tuple[str, ...]]
    """The toolkit's tags and cues, which have names but no ids."""

    @property
    def enums(self) -> list[type[IntEnum]]:
        """Those that any field holds, in order of name."""
        records = (*self.tables, *self.events, *self.commands, self.input)
        used = (field.enum for record in records for field in record.fields if field.enum)
        by_name = {enum.__name__: enum for enum in used}
        return [by_name[name] for name in sorted(by_name)]


def describe(game: Game) -> GameDescription:
    """The game as its clients see it."""
    schema = schema_of(game)
    content = json.loads(game.content_json)
    return GameDescription(
        name=game.name,
        tables=tuple(_record(kind, sent_columns(kind.__table__)) for kind in schema.tables),
        events=tuple(_record(kind, sent_columns(kind.__table__)) for kind in schema.events),
        commands=tuple(
            _record(kind, kind.__table__.columns[COMMAND_FIELDS_START:]) for kind in game.commands
        ),
        input=_record(game.input, game.input.__table__.columns[INPUT_FIELDS_START:]),
        options=game.all_options,
        picks=tuple(game.picks),
        content_ids={name: ids for name in sorted(content) if (ids := _ids_in(content[name]))},
        content_names={name: names for name in _NAME_LISTS if (names := _names(content.get(name)))},
    )


def _ids_in(section: Any) -> dict[str, int]:
    definitions = section if isinstance(section, dict) else {}
    ids = {name: each.get("id") for name, each in definitions.items() if isinstance(each, dict)}
    return {name: id_ for name, id_ in ids.items() if type(id_) is int and 0 <= id_ <= INT64_MAX}


def _names(items: Any) -> tuple[str, ...]:
    is_names = isinstance(items, list) and all(isinstance(each, str) for each in items)
    return tuple(dict.fromkeys(items)) if is_names else ()


def _record(kind: type[Row], columns: Iterable[Column]) -> Record:
    fields = tuple(each for each in columns if not each.text_part)
    summary = cleandoc(kind.__doc__ or "").partition("\n\n")[0]
    smooth = {each.name for each in fields if each.smooth or each.turn}
    smooth.update(kind.__table__.position or ())
    if issubclass(kind, Event):
        smooth.clear()
    return Record(kind.__table__.name, " ".join(summary.split()), fields, frozenset(smooth))
