"""A MkDocs hook that generates the API reference from the list of public names.

A page says `<!-- public API: SECTION -->`, where SECTION is a heading of
tests/fixtures/public_api.txt. This hook puts a mkdocstrings directive there for each name in that
section. mkdocstrings reads the source and the .pyi stubs, and imports nothing.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from griffe import Object
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

PUBLIC_API = Path(__file__).parents[2] / "tests" / "fixtures" / "public_api.txt"
MARKER = re.compile(r"<!-- public API: (.+) -->")
COMBAT_PARTS = "The parts of a Combat"
COMMAND_LINE = "The command line"  # docs/commands.md describes that section.

log = get_plugin_logger("api_reference")


@dataclass
class Entry:
    """A public class, function or constant, with its public members."""

    path: str
    heading: str
    members: list[str] = field(default_factory=list)
    has_public_values: bool = False
    """Whether to show what is assigned, as for a constant or an enum's members."""

    def directive(self, config: MkDocsConfig) -> str:
        """Returns the Markdown that has mkdocstrings render this entry."""
        in_source_order = source_of(self.path, config).all_members
        members = [name for name in in_source_order if name in self.shown_members()]
        options = {
            "heading": self.heading,
            "toc_label": self.heading.partition("(")[0],
            "members": members,
            # A public member may be defined in a base class that is not public.
            "inherited_members": members,
            "merge_init_into_class": "__init__" in self.members,
            "show_attribute_values": self.has_public_values,
        }
        return f"::: {self.path}\n    options: {json.dumps(options)}\n"

    def shown_members(self) -> list[str]:
        """Returns the members that get a heading. The class's own entry covers `__init__`."""
        return [name for name in self.members if name != "__init__"]

    def anchors(self) -> list[str]:
        """Returns the anchors that the rendered entry must have."""
        return [self.path, *(f"{self.path}.{name}" for name in self.shown_members())]


def source_of(path: str, config: MkDocsConfig) -> Object:
    """Returns what mkdocstrings has read of the object with this dotted path."""
    handler = config.plugins["mkdocstrings"].get_handler("python")
    return handler.collect(path, handler.get_options({}))


def read_sections() -> dict[str, list[str]]:
    """Returns the lines of the public API under each of its headings."""
    sections = re.findall(r"^# (.+)\n((?:[^#\n].*\n)*)", PUBLIC_API.read_text(), re.M)
    return {heading: lines.splitlines() for heading, lines in sections if heading != COMMAND_LINE}


def module_entries(module: str, lines: list[str]) -> list[Entry]:
    """Parses lines such as `class World(View)`, `    World.step(...)` and `ONE = 65536`."""
    entries: list[Entry] = []
    for line in lines:
        names = re.findall(r"\w+", line)
        if line.startswith(" "):
            entries[-1].members.append(names[1])
        elif line.startswith("class "):
            entries.append(Entry(f"{module}.{names[1]}", line.removeprefix("class ")))
        else:
            entries.append(Entry(f"{module}.{names[0]}", names[0]))
        if " = " in line:
            entries[-1].has_public_values = True
    return entries


def combat_part_entries(lines: list[str], config: MkDocsConfig) -> list[Entry]:
    """Parses lines such as `combat.buffs.add(...)`. Their classes are not exported by name."""
    combat = source_of("tickwright.combat.Combat", config)
    entries: dict[str, Entry] = {}
    for line in lines:
        _, part, member, *_ = re.findall(r"\w+", line)
        # `Combat` makes each part with a statement such as `self.buffs = Buffs(...)`.
        class_path = combat[part].value.canonical_path
        entries.setdefault(part, Entry(class_path, f"combat.{part}")).members.append(member)
    return list(entries.values())


def entries_of(section: str, config: MkDocsConfig) -> list[Entry]:
    """Returns the entries of one section of the public API."""
    lines = read_sections()[section]
    if section == COMBAT_PARTS:
        return combat_part_entries(lines, config)
    return module_entries(section, lines)


def on_files(files: Files, **_: object) -> None:
    """Warns of a section of the public API that no page shows."""
    pages = "".join(page.content_string for page in files.documentation_pages())
    for section in read_sections().keys() - set(MARKER.findall(pages)):
        log.warning("no page in docs/api has <!-- public API: %s -->", section)


def on_page_markdown(markdown: str, config: MkDocsConfig, **_: object) -> str:
    """Replaces each marker with the directives of its section."""

    def directives(marker: re.Match[str]) -> str:
        return "\n".join(entry.directive(config) for entry in entries_of(marker[1], config))

    return MARKER.sub(directives, markdown)


def on_page_content(html: str, page: Page, config: MkDocsConfig, **_: object) -> None:
    """Warns unless a page shows exactly its public names. mkdocstrings skips any it cannot find."""
    public = {
        anchor
        for section in MARKER.findall(page.file.content_string)
        for entry in entries_of(section, config)
        for anchor in entry.anchors()
    }
    shown = set(re.findall(r'<h\d id="(tickwright\.[\w.]+)"', html))
    for name in sorted(public - shown):
        log.warning("%s lacks %s, which is public", page.file.src_uri, name)
    for name in sorted(shown - public):
        log.warning("%s shows %s, which is not public", page.file.src_uri, name)
