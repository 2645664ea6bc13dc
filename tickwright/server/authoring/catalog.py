"""One self-contained HTML page about a game's content."""

import mimetypes
from base64 import b64encode
from collections.abc import Iterable, Mapping
from html import escape
from inspect import getdoc
from pathlib import Path
from typing import Any

from tickwright.combat import Action, Definition, Rules
from tickwright.combat.content.triggers import EVENTS, SIGNALS
from tickwright.sim import Game

_FIRST = ("units", "skills", "items")
_SHOWN_APART = ("id", "title", "description", "icon")
_REFERS_TO = {
    **dict.fromkeys(("add_buff", "remove_buff", "toggle_buff", "passive"), "buffs"),
    "shoot": "projectiles",
    "spawn_area": "areas",
    "summon": "units",
    "cast": "skills",
    "stat": "attributes",
}
"""The section that a field refers to, for the fields that are not named after theirs."""
_STYLE = Path(__file__).with_name("catalog.css")


def icon_file(game: Game, definition: Definition) -> Path | None:
    """A definition's icon, if that is an image inside the game's view folder."""
    if not (game.view and definition.icon) or "\0" in definition.icon:
        return None
    path = (game.view / definition.icon).resolve()
    inside = path.is_relative_to(game.view.resolve()) and path.suffix in (".png", ".svg")
    return path if inside and path.is_file() else None


def catalog_page(game: Game, rules: Rules) -> str:
    """One HTML page that describes all of a game's combat content."""
    return _Page(game, rules).html()


def _title(name: str) -> str:
    return escape(name[:1].upper() + name[1:].replace("_", " "))


def _code(text: str) -> str:
    return f"<code>{escape(text)}</code>"


def _link(section: str, name: str) -> str:
    return f'<a href="#{escape(section)}-{escape(name)}">{escape(name)}</a>'


def _table(headings: Iterable[str], rows: Iterable[tuple[str, list[str]]]) -> str:
    """An HTML table. Each row is given as an anchor, and cells that are HTML already."""
    head = "".join(f"<th>{each}</th>" for each in headings)
    body = "".join(
        f'<tr id="{escape(anchor)}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for anchor, cells in rows
    )
    return f'<div class="wide"><table><tr>{head}</tr>{body}</table></div>'


def _summary(thing: object) -> str:
    return escape((getdoc(thing) or "").partition("\n\n")[0])


class _Page:
    """Builds the catalog's HTML, section by section."""

    def __init__(self, game: Game, rules: Rules) -> None:
        self._game = game
        self._rules = rules

    def html(self) -> str:
        libraries = self._rules.libraries
        listed = dict.fromkeys(it for it in (*_FIRST, *libraries) if len(libraries.get(it, ())))
        parts = {it: self._cards(it) for it in listed if it not in ("attributes", "maps")}
        parts |= {"stat_keys": self._stat_keys(), "hooks": self._hooks()}
        parts |= {"hook_API": self._events(), "actions_and_nodes": self._steps()}
        name = escape(self._game.name)
        links = "".join(f'<a href="#{escape(each)}">{_title(each)}</a>' for each in parts)
        body = "".join(f'<h2 id="{escape(it)}">{_title(it)}</h2>{parts[it]}' for it in parts)
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{name} catalogue</title><style>{_STYLE.read_text('utf-8')}</style>"
            f"<header><h1>{name}</h1><p>Version {self._game.version}, rules hash "
            f"{self._game.rules_hash}. Times are in seconds; lists of numbers go by rank.</p>"
            f"</header><nav>{links}</nav><main>{body}</main></html>\n"
        )

    def _cards(self, section: str) -> str:
        cards = "".join(self._card(section, each) for each in self._rules.libraries[section])
        return f'<div class="cards">{cards}</div>'

    def _card(self, section: str, definition: Definition) -> str:
        icon = ""
        if path := icon_file(self._game, definition):
            data = b64encode(path.read_bytes()).decode()
            icon = f'<img alt="" src="data:{mimetypes.types_map[path.suffix]};base64,{data}">'
        fields = {k: v for k, v in definition.source().items() if k not in _SHOWN_APART}
        return (
            f'<article id="{escape(section)}-{escape(definition.name)}">{icon}'
            f"<h3>{escape(definition.title) or _title(definition.name)}</h3>"
            f"<small>{escape(definition.name)}, id {definition.id}</small>"
            f"<p>{escape(definition.description)}</p>{self._value('', fields)}</article>"
        )

    def _value(self, field: str, value: Any) -> str:
        if isinstance(value, Mapping):
            pairs = (f"<dt>{escape(k)}</dt><dd>{self._value(k, v)}</dd>" for k, v in value.items())
            return f"<dl>{''.join(pairs)}</dl>"
        if isinstance(value, list):
            nested = any(isinstance(each, Mapping) for each in value)
            return ("" if nested else ", ").join(self._value(field, each) for each in value)
        for section in (_REFERS_TO.get(field, field), f"{field}s"):
            if section != "maps" and value in self._rules.declared.get(section, ()):
                linked = section in self._rules.libraries or section == "hooks"
                return _link(section, value) if linked else escape(value)
        return escape(str(value).lower() if isinstance(value, bool) else str(value))

    def _stat_keys(self) -> str:
        rows = []
        for each in self._rules.attributes:
            source = each.source()
            changers = (
                _link("buffs", buff.name)
                for buff in self._rules.buffs
                if any(modifier.stat == each.name for modifier in buff.modifiers)
            )
            facts = [source.get("formula", source.get("default", 0))]
            facts += [source.get(name, "") for name in ("low", "high", "description")]
            cells = [_code(each.name), *(escape(str(it)) for it in facts), ", ".join(changers)]
            rows.append((f"attributes-{each.name}", cells))
        return _table(("Key", "Base", "Least", "Most", "About", "Modified by"), rows)

    def _hooks(self) -> str:
        rows = []
        for name, hook in sorted(self._rules.hooks.items()):
            users = (
                _link(section, each.name)
                for section, library in self._rules.libraries.items()
                for each in library
                if name in getattr(each, "hooks", ())
            )
            cells = [_code(name), _link("events", hook.on), _summary(hook.function)]
            rows.append((f"hooks-{name}", [*cells, ", ".join(users) or "nothing"]))
        return _table(("Hook", "On", "Does", "Used by"), rows) if rows else "<p>It has none.</p>"

    def _events(self) -> str:
        about = EVENTS | SIGNALS
        rows = (
            (f"events-{each}", [_code(each), escape(about.get(each, "A signal of this game."))])
            for each in self._rules.events
        )
        usage = (
            f"<p>Declare {_code('@hook(event) def name(context)')}, and list the name in a unit's "
            f"or a buff's {_code('hooks')}. {_code('context.source')} is that unit, "
            f"{_code('context.target')} the other party, and {_code('context.event')} the hit, "
            f"heal, death or signal. {_code('context.cancel()')} stops it.</p>"
        )
        return usage + _table(("Event", "When"), rows)

    def _steps(self) -> str:
        rows = []
        for step in self._rules.steps:
            fields = ", ".join(name for name in step.model_fields if name != step.keyword())
            kind = "action" if issubclass(step, Action) else "node"
            cells = [_code(step.keyword()), kind, escape(fields), _summary(step)]
            rows.append((f"steps-{step.keyword()}", cells))
        return _table(("Step", "Kind", "Other fields", "Does"), rows)
