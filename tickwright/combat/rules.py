"""A game's content, checked and compiled. It is immutable, and shared by all its matches."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from tickwright.combat.content import definitions as kinds
from tickwright.combat.content.definitions import SECTIONS, Definition
from tickwright.combat.content.expressions import Expression
from tickwright.combat.content.library import Library
from tickwright.combat.content.listeners import Listeners
from tickwright.combat.content.loader import LISTS, Loader
from tickwright.combat.content.maps import GameMap
from tickwright.combat.content.nodes import BUILT_IN_STEPS, Node
from tickwright.combat.content.sheets import Sheets
from tickwright.combat.content.tags import TagSet
from tickwright.combat.content.triggers import STAGES, USUAL_STAGES, Hook
from tickwright.combat.files import Sources, read_folder, read_toml
from tickwright.combat.problems import ContentError, unknown, warn_of
from tickwright.combat.tables import Unit
from tickwright.sim import Audience, Fixed, RulesError
from tickwright.sim.rows import row_class
from tickwright.sim.schema import Column

D = TypeVar("D", bound=Definition)


def _dotted(path: Sequence[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:]


class Rules:
    """A game's content, checked and compiled. All the game's matches share it, so do not change it.

    Each section is a `Library` of definitions: `attributes`, `damage_types`, `groups` of modifiers,
    `buffs`, `projectiles`, `areas`, `skills`, `behaviours`, `units` and `maps`. `tags`, `events`
    and `cues` hold the names that the content declares.
    """

    def __init__(
        self,
        data: Mapping[str, Any] | Sources,
        *,
        unit: type[Unit] = Unit,
        steps: Iterable[type[Node]] = (),
        hooks: Iterable[Hook] = (),
        sections: Mapping[str, type[Definition]] | None = None,
    ) -> None:
        """Check and compile content that is given as a dictionary of sections.

        - `data`: The content, in the shape that its TOML has.
        - `unit`: The game's own subclass of `Unit`.
        - `steps`: The game's own actions and nodes.
        - `hooks`: The game's triggers in Python.
        - `sections`: By name, the class of each of the game's own sections. One may replace a
          built-in section's class with a subclass.

        Raises ContentError if the content has problems. It lists them all. Raises RulesError if a
        hook names an event or a stage that does not exist.
        """
        self.steps = (*BUILT_IN_STEPS, *steps)
        """Every class of action and node that the content may use, the built-in ones first."""
        self.hooks = {each.name: each for each in hooks}
        """The game's hooks by name."""
        self._models: dict[str, type[Definition]] = {
            **SECTIONS,
            "maps": GameMap,
            **(sections or {}),
        }
        files = data if isinstance(data, Sources) else None
        self.where = files.place if files else _dotted
        """Names the file and place of a path such as ("units", "wolf", "radius")."""
        loader = Loader(
            data.data if isinstance(data, Sources) else data,
            self.where,
            sections=self._models,
            unit=unit,
            steps=self.steps,
            hooks=self.hooks,
        )
        made = loader.load()
        if problems := files.causes_first(loader.problems) if files else loader.problems:
            raise ContentError(problems)
        self.libraries = {name: Library(name, each) for name, each in made.items()}
        self.attributes = self.library(kinds.Attribute)
        self.damage_types = self.library(kinds.DamageType)
        self.groups = self.library(kinds.ModifierGroup)
        """The groups in which modifiers are summed, or only the strongest counts."""
        self.buffs = self.library(kinds.BuffType)
        self.projectiles = self.library(kinds.ProjectileType)
        self.areas = self.library(kinds.AreaType)
        self.skills = self.library(kinds.Skill)
        self.behaviours = self.library(kinds.Behaviour)
        self.units = self.library(kinds.UnitType)
        self.maps = self.library(GameMap)

        self.declared = declared = loader.names.declared
        """The names in each section or list, in the order that `place` counts."""
        self.tags = declared["tags"]
        self.events = declared["events"]
        self.cues = declared["cues"]
        """The names that the content declares in `cues`."""
        attributes = [self.attributes[name] for name in loader.attribute_order]
        self.unit_table = _with_attributes(unit, declared["attributes"])
        """The row class of units: the `unit` that was given, with a column for each attribute."""

        self.sheets = Sheets(attributes, self.units, self.buffs, self.groups)
        """The toolkit's cache of units' attributes, by type, level and buffs."""
        self.section_of = {model: section for section, model in self._models.items()}

        self.constant_params = {
            id(each): self._constant_params(each)
            for library in self.libraries.values()
            for each in library
        }
        """For each definition, by `id()`, the parameters that no context or modifier changes."""

        self._check_hooks()
        self.global_listeners = self._listeners(*self.library(kinds.GlobalTrigger))
        self.unit_listeners = {each.id: self._listeners(each) for each in self.units}
        self.buff_listeners = {each.id: self._listeners(each) for each in self.buffs}
        self.listened_to = self.global_listeners.mask
        for listeners in (*self.unit_listeners.values(), *self.buff_listeners.values()):
            self.listened_to |= listeners.mask

    @classmethod
    def load(cls, folder: str | Path, **keywords: Any) -> Self:
        """Read a folder of TOML, CSV, xlsx and Tiled files. `keywords` are the constructor's.

        Raises ContentError, with each problem's file and place. Anything that had to be guessed
        gives a ContentWarning.
        """
        sections = keywords.get("sections") or {}
        fields = {section: model.model_fields for section, model in sections.items()}
        built_in: dict[str, Any] = {section: {} for section in (*SECTIONS, *LISTS)}
        sources = read_folder(Path(folder), built_in | fields)
        warn_of(sources.warnings, folder)
        return cls(sources, **keywords)

    @classmethod
    def from_toml(cls, text: str, **keywords: Any) -> Self:
        """Read content from the text of one TOML file. Raises ContentError."""
        return cls(read_toml(text, "rules"), **keywords)

    def library(self, kind: type[D]) -> Library[D]:
        """The section that holds this class of definition. Raises RulesError if none does."""
        for section, model in self._models.items():
            if issubclass(model, kind):
                return self.libraries[section]
        raise RulesError(f"no section holds {kind.__name__}; add one to sections")

    @cached_property
    def content(self) -> dict[str, Any]:
        """The content as JSON data that loads again, the same however it was spelt or laid out."""
        lists = {name: self.declared[name] for name in LISTS}
        return lists | {
            section: {each.name: each.source() for each in library}
            for section, library in self.libraries.items()
        }

    def place(self, section: str, name: str) -> int:
        """The number that tables store for a name in a list, such as a cue in "cues".

        For a section it is the place among the sorted names. Raises RulesError for an unknown name.
        """
        try:
            return self.declared[section].index(name)
        except ValueError:
            what = section.removesuffix("s").replace("_", " ")
            raise RulesError(unknown(what, name, self.declared[section])) from None

    def mask(self, section: str, names: Sequence[str]) -> int:
        """One bit for each of these layers or damage types; every bit if there are none.

        Raises RulesError for an unknown name.
        """
        return sum({1 << self.place(section, name) for name in names}) if names else -1

    def tag_set(self, tags: Sequence[str]) -> TagSet:
        """These tags as masks. Raises RulesError for an unknown tag.

        The result's `exact` has just their bits, and its `held` has their parents' too.
        """
        for tag in tags:
            self.place("tags", tag)
        return TagSet.of(tags, self.tags)

    def stats_of(self, definition: Definition, param: str) -> tuple[str, str]:
        """The names by which a modifier can refer to one of a definition's parameters."""
        section = self.section_of[type(definition)]
        return f"{section}.{definition.name}.{param}", f"{section}.*.{param}"

    def _constant_params(self, definition: Definition) -> dict[str, Fixed]:
        params = {
            name: getattr(definition, name) for name in definition.tunable
        } | definition.params
        return {
            name: value(None)
            for name, value in params.items()
            if isinstance(value, Expression)
            and value.is_constant
            and self.sheets.modified_stats.isdisjoint(self.stats_of(definition, name))
        }

    def _listeners(self, *definitions: Definition) -> Listeners:
        return Listeners(definitions, self.hooks, self.events)

    def _check_hooks(self) -> None:
        for each in self.hooks.values():
            if each.on not in self.events:
                raise RulesError(f"hook {each.name}: {unknown('event', each.on, self.events)}")
            if each.stage and (each.stage not in STAGES or each.on not in USUAL_STAGES):
                raise RulesError(f"hook {each.name}: {each.on} has no stage {each.stage!r}")


def _with_attributes(unit: type[Unit], attributes: Sequence[str]) -> type[Unit]:
    """The game's unit table, with a column for each attribute that has none."""
    spec = unit.__table__
    missing = [name for name in attributes if name not in spec.index]
    columns = [Column(name=name, fixed=True, audience=Audience.OWNER) for name in missing]
    table: type[Unit] = row_class(unit, spec.name, columns) if missing else unit
    return table
