"""A module with a constant for each name in a game's content, so that a typo fails type checks."""

import ast
from collections.abc import Iterator
from pathlib import Path

from tickwright.combat import Rules
from tickwright.combat.content.loader import LISTS
from tickwright.combat.problems import Problem

_HEADING = '''"""The content's names. `tickwright check --write-names` writes this file."""

from typing import Final
'''


def _names(rules: Rules) -> dict[str, list[str]]:
    sections = sorted({*rules.libraries, *LISTS})
    return {it.title().replace("_", ""): sorted(rules.declared[it]) for it in sections}


def names_module(rules: Rules) -> str:
    """The source of a game's names.py, with a constant for each name in its content."""
    text = _HEADING
    for section, names in _names(rules).items():
        text += f"\n\nclass {section}:\n" if names else ""
        taken: set[str] = set()
        for name in names:
            constant = name.upper().replace(".", "_")
            constant = constant if constant.isidentifier() else f"N_{constant}"
            while constant in taken:
                constant += "_"
            taken.add(constant)
            text += f'    {constant}: Final = "{name}"\n' if constant.isidentifier() else ""
    return text


def is_generated(path: Path) -> bool:
    """Whether a file's first line says that `--write-names` wrote it."""
    return "--write-names" in path.read_text("utf-8-sig", "replace").partition("\n")[0]


def dangling_names(path: Path, rules: Rules) -> Iterator[Problem]:
    """Constants for content that is no longer there."""
    known = _names(rules)
    for section in (it for it in ast.parse(path.read_bytes()).body if isinstance(it, ast.ClassDef)):
        for node in ast.walk(section):
            if isinstance(node, ast.Constant) and node.value not in known.get(section.name, ()):
                message = f"the content has no {node.value!r} now; run check with --write-names"
                yield Problem(f"{path.name}, line {node.lineno}", message)
