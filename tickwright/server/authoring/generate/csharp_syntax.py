"""Writes C#'s identifiers, literals, comments and blocks. A game's names may be any text."""

import json
from collections.abc import Iterable
from textwrap import wrap
from xml.sax.saxutils import escape

from tickwright.server.authoring.generate.identifiers import Scope, pascal_case

Lines = list[str]

_COMMENT_WIDTH = 90
_KEYWORDS = frozenset(
    """abstract as base bool break byte case catch char checked class const continue decimal default
    delegate do double else enum event explicit extern false finally fixed float for foreach goto if
    implicit in int interface internal is lock long namespace new null object operator out override
    params private protected public readonly ref return sbyte sealed short sizeof stackalloc static
    string struct switch this throw true try typeof uint ulong unchecked unsafe ushort using virtual
    void volatile while""".split()  # noqa: SIM905
)
_OBJECT_MEMBERS = (
    "Equals",
    "Finalize",
    "GetHashCode",
    "GetType",
    "MemberwiseClone",
    "ReferenceEquals",
    "ToString",
)


def identifier(name: str) -> str:
    """`rail_shot` or `RAIL_SHOT` as `RailShot`. It is no keyword, since those are in lower case."""
    return pascal_case(name.lower() if name.isupper() else name)


def parameter(name: str, scope: Scope) -> str:
    """Claim a parameter's name, such as `railShot`, and escape it if it is a keyword."""
    wanted = identifier(name)
    claimed = scope.claim(wanted[0].lower() + wanted[1:])
    return f"@{claimed}" if claimed in _KEYWORDS else claimed


def member_scope(type_name: str, *reserved: str) -> Scope:
    """The scope of a type's members, which may not have the type's own name, nor hide object's."""
    return Scope([type_name, *_OBJECT_MEMBERS, *reserved])


def plural(word: str) -> str:
    """The regular English plural. A word that looks plural already stays as it is."""
    if word.endswith(("ss", "us", "x", "z", "ch", "sh", "ero", "ato", "cho", "edo")):
        return f"{word}es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return word if word.endswith("s") else f"{word}s"


def literal(text: str) -> str:
    """A string literal. JSON's escapes are all C#'s too, and leave only ASCII."""
    return json.dumps(text)


def summary(*sentences: str) -> Lines:
    """A documentation comment, in which any text stays text."""
    text = " ".join(sentence for sentence in sentences if sentence)
    printable = escape("".join(each if each.isprintable() else " " for each in text))
    lines = wrap(printable, _COMMENT_WIDTH, break_long_words=False, break_on_hyphens=False)
    if len(lines) == 1:
        return [f"/// <summary>{lines[0]}</summary>"]
    return ["/// <summary>", *(f"/// {line}" for line in lines), "/// </summary>"]


def indented(lines: Iterable[str]) -> Lines:
    """The lines, one level further in."""
    return [f"    {line}" if line else "" for line in lines]


def block(heading: str, *members: Lines) -> Lines:
    """A declaration with a body in braces, and a blank line between those members that exist."""
    body = [line for member in members if member for line in ("", *member)]
    return [heading, "{", *indented(body[1:]), "}"]
