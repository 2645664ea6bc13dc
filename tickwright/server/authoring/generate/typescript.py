"""One TypeScript module, whose main type the browser SDK's `connect` takes. It imports nothing."""

import json
import re
from collections.abc import Callable, Iterable, Mapping

from tickwright.server.authoring.generate.description import (
    GENERATED_MARK,
    FieldType,
    GameDescription,
    Record,
    is_required,
    may_be_hidden,
    range_notes,
    type_of,
)
from tickwright.server.authoring.generate.identifiers import Scope, pascal_case
from tickwright.sim import Option
from tickwright.sim.schema import Column

_RESERVED = ("Object",)
"""Every keyword is in lower case, so a type's name can clash only with a global that is used."""
_INHERITED = (
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
)
"""Every object has these, so an optional field of such a name must allow what is inherited."""


def typescript_files(game: GameDescription) -> dict[str, str]:
    """The module's text, by its file's name."""
    stem = "_".join(re.findall("[A-Za-z0-9-]+", game.name)) or "game"
    return {f"{stem}.ts": _Module(game).text()}


class _Module:
    def __init__(self, game: GameDescription) -> None:
        self._game = game
        self._scope = Scope(_RESERVED)
        self._main_name = self._scope.claim(f"{pascal_case(game.name)}Game")
        self._enum_names = {
            enum.__name__: self._scope.claim(pascal_case(enum.__name__)) for enum in game.enums
        }
        self._blocks = [f"// {GENERATED_MARK}"]

    def text(self) -> str:
        game, prefix = self._game, pascal_case(self._game.name)
        self._add_enums()
        tables = self._add_records(game.tables, "Row", self._read_field, ["id: number;"])
        events = self._add_records(game.events, "Event", self._read_field)
        commands = self._add_records(game.commands, "Command", self._command_field)
        controls = self._add_type(
            f"{prefix}Input", game.input.doc, _flat(map(self._input_field, game.input.fields))
        )
        options = self._add_type(f"{prefix}Options", "", _flat(map(_option, game.options)))
        enums = {name: f"typeof {identifier}" for name, identifier in self._enum_names.items()}
        members = [
            f"name: {json.dumps(game.name)};",
            *_nested("tables", tables),
            *_nested("events", events),
            *_nested("commands", commands),
            *_nested("enums", enums),
            f"input: {controls};",
            f"options: {options};",
        ]
        usage = f"Give it to the SDK, as in `connect<{self._main_name}>(url)`."
        self._blocks.append(_object_type(self._main_name, usage, members))
        return "\n\n".join(self._blocks) + "\n"

    def _add_enums(self) -> None:
        """A constant and a type of one name, since TypeScript's own `enum` needs a compiler."""
        for enum in self._game.enums:
            name = self._enum_names[enum.__name__]
            members = "".join(f"  {_key(each.name)}: {each.value},\n" for each in enum)
            self._blocks.append(
                f"export const {name} = {{\n{members}}} as const;\n"
                f"export type {name} = (typeof {name})[keyof typeof {name}];"
            )

    def _add_records(
        self,
        records: Iterable[Record],
        suffix: str,
        lines_for: Callable[[Column], list[str]],
        first_lines: Iterable[str] = (),
    ) -> dict[str, str]:
        """Returns each one's type, by its name in the schema."""
        return {
            record.name: self._add_type(
                pascal_case(record.name) + suffix,
                record.doc,
                [*first_lines, *_flat(map(lines_for, record.fields))],
            )
            for record in records
        }

    def _add_type(self, wanted_name: str, doc: str, members: list[str]) -> str:
        name = self._scope.claim(wanted_name)
        # A type with no members would accept any object.
        self._blocks.append(_object_type(name, doc, members or ["[field: string]: never;"]))
        return name

    def _read_field(self, field: Column) -> list[str]:
        """A field of a table or an event."""
        kind, notes = self._type(field), _notes(field)
        if may_be_hidden(field):
            empty = '""' if field.text_bytes else "0"
            notes.append(f"Others than its {field.audience.name.lower()} read {empty}.")
            if field.enum and 0 not in field.members:
                kind += " | 0"
        return _member(field.name, kind, notes)

    def _command_field(self, field: Column) -> list[str]:
        kind = self._type(field)
        if field.enum:
            kind += f" | keyof typeof {kind}"
        elif field.boolean:
            kind = "boolean | number"
        return _member(field.name, kind, _notes(field), optional=not is_required(field))

    def _input_field(self, field: Column) -> list[str]:
        lasting = "It applies on one tick." if field.once else "It is held until it is changed."
        return _member(field.name, self._type(field), [*_notes(field), lasting])

    def _type(self, field: Column) -> str:
        if field.enum:
            return self._enum_names[field.enum.__name__]
        return "string" if field.text_bytes else "number"


def _notes(field: Column) -> list[str]:
    """What the field's type cannot say."""
    by_type = {
        FieldType.FIXED: "Fixed point: divide by `fixed.ONE`.",
        FieldType.BOOLEAN: "0 is false.",
        FieldType.TEXT: f"Up to {field.text_bytes} bytes of UTF-8.",
    }
    notes = [by_type[type_of(field)]] if type_of(field) in by_type else []
    return notes + range_notes(field)


def _option(option: Option) -> list[str]:
    notes = [f"By default {json.dumps(option.default)}."]
    if option.choices:
        return _member(option.name, " | ".join(map(json.dumps, option.choices)), notes)
    return _member(option.name, "number", [f"From {option.low} to {option.high}.", *notes])


def _member(name: str, kind: str, notes: list[str], *, optional: bool = False) -> list[str]:
    if optional and name in _INHERITED:
        kind += f' | Object["{name}"]'
    return [*_comment(" ".join(notes)), f"{_key(name)}{'?' if optional else ''}: {kind};"]


def _nested(name: str, kinds: Mapping[str, str]) -> list[str]:
    members = [f"  {_key(key)}: {kind};" for key, kind in kinds.items()]
    return [f"{name}: {{", *members, "};"] if members else [f"{name}: {{}};"]


def _object_type(name: str, doc: str, members: list[str]) -> str:
    """It is not an interface, since an interface does not fit the SDK's `Row`."""
    body = [f"  {line}" for line in members]
    return "\n".join([*_comment(doc), f"export type {name} = {{", *body, "};"])


def _comment(text: str) -> list[str]:
    safe = text.replace("*/", "* /").encode(errors="replace").decode()
    return [f"/** {safe} */"] if text else []


def _key(name: str) -> str:
    """A property's name. Reserved words are allowed there, and anything else can be quoted."""
    return name if re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) else json.dumps(name)


def _flat(groups: Iterable[list[str]]) -> list[str]:
    return [line for lines in groups for line in lines]
