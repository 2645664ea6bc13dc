"""What a client sees of a game: its tables, events, input, commands, options and enums."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from inspect import cleandoc

from tickwright.sim import Audience, Game, Option, Row
from tickwright.sim.commands import COMMAND_FIELDS_START
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sim.schema import Column
from tickwright.sync.schema import schema_of, sent_columns

GENERATED_MARK = "Written by `tickwright generate`. Do not edit."
"""In the first line of every generated file. A file that lacks it is never overwritten."""


class FieldType(Enum):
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


@dataclass(frozen=True)
class Record:
    """A table, an event, a command or the input."""

    name: str
    """As the schema has it, which is how generated code must find it."""
    doc: str
    fields: tuple[Column, ...]
    """Without the id, and with one for each text."""


@dataclass(frozen=True)
class GameDescription:
    """It has only what travels in a schema or a manifest, so a client learns no secret from it."""

    name: str
    tables: tuple[Record, ...]
    events: tuple[Record, ...]
    commands: tuple[Record, ...]
    input: Record
    options: tuple[Option, ...]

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
    return GameDescription(
        name=game.name,
        tables=tuple(_record(kind, sent_columns(kind.__table__)) for kind in schema.tables),
        events=tuple(_record(kind, sent_columns(kind.__table__)) for kind in schema.events),
        commands=tuple(
            _record(kind, kind.__table__.columns[COMMAND_FIELDS_START:]) for kind in game.commands
        ),
        input=_record(game.input, game.input.__table__.columns[INPUT_FIELDS_START:]),
        options=game.all_options,
    )


def _record(kind: type[Row], columns: Iterable[Column]) -> Record:
    fields = tuple(each for each in columns if not each.text_part)
    summary = cleandoc(kind.__doc__ or "").partition("\n\n")[0]
    return Record(kind.__table__.name, " ".join(summary.split()), fields)
