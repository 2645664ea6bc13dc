"""Turns plain data into definitions, and finds everything that is wrong with it in one go."""

from collections.abc import Callable, Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tickwright.combat.content.definitions import BUILT_IN, Definition
from tickwright.combat.content.names import Names, clean_name, describe, fold, stable_id
from tickwright.combat.content.nodes import MAX_NESTING, SLOTS, Node
from tickwright.combat.content.tags import BUILT_IN_TAGS, MAX_TAGS, lineage
from tickwright.combat.content.triggers import EVENTS, MAX_EVENTS, SIGNALS
from tickwright.combat.content.values import as_list, from_fixed, to_fixed
from tickwright.combat.problems import ContentError, Problem, unknown
from tickwright.combat.tables import Unit
from tickwright.sim import Row

Path = tuple[str | int, ...]

CONTENT_FORMAT = 2
MAX_DEFINITIONS = 10_000
_LOWER_LIMITS = {"attributes": 128, "damage_types": 56}
MAX_NODES = 10_000
LISTS: dict[str, tuple[tuple[str, ...], int]] = {
    "tags": (BUILT_IN_TAGS, MAX_TAGS),
    "signals": (tuple(SIGNALS), MAX_EVENTS - len(EVENTS)),
    "layers": (("ground",), 62),
    "cues": ((), MAX_DEFINITIONS),
    "board": ((), MAX_DEFINITIONS),
}
"""The names that each list always starts with, and the most it may have."""

_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a table",
    "model_type": "a table",
    "string_type": "text",
}
_BOUNDS = {
    "greater_than": "more than",
    "greater_than_equal": "at least",
    "less_than": "less than",
    "less_than_equal": "at most",
}


class Loader:
    """Checks one body of content. It collects each fault in `problems`, rather than raising."""

    def __init__(
        self,
        data: Mapping[str, Any],
        place: Callable[[Path], str],
        *,
        sections: Mapping[str, type[Definition]],
        unit: type[Unit],
        steps: Iterable[type[Node]],
        hooks: Iterable[str],
    ) -> None:
        self.problems: list[Problem] = []
        self.attribute_order: list[str] = []
        """Each comes after those that its formula reads."""
        self._place = place
        self._models = sections
        self._raw: dict[str, dict[str, tuple[Path, Mapping[str, Any]]]] = {}
        self._made: dict[str, dict[str, Any]] = {section: {} for section in sections}
        self._making: list[str] = []
        self._heights: dict[str, int] = {}

        if (found := str(data.get("format", 1))) not in map(str, range(1, CONTENT_FORMAT + 1)):
            reason = f"it has format {found}; this release reads 1 to {CONTENT_FORMAT}"
            raise ContentError([Problem(place(("format",)), reason)])
        for key in data:
            if key not in sections and key not in LISTS and key != "format":
                self._report((key,), unknown("section", key, (*sections, *LISTS)))
        declared = {name: self._list(name, data.get(name, ())) for name in LISTS}
        for section in sections:
            self._raw[section] = self._entries(section, data.get(section, {}))
            declared[section] = sorted(self._raw[section])
        declared["events"] = [*EVENTS, *declared["signals"]]
        declared["hooks"] = sorted(hooks)
        declared["subjects"] = [*declared["buffs"], *declared["skills"], *declared["damage_types"]]
        columns = {each.name: each.fixed for each in unit.__table__.columns if not each.is_text}
        self._check_attribute_columns(unit)
        self.names = Names(
            declared,
            columns | dict.fromkeys(declared["attributes"], True),
            {step.keyword(): step for step in steps},
            self._parameters(declared["attributes"]),
            behaviour=self._behaviour,
        )

    def load(self) -> dict[str, list[Any]]:
        """Make every definition, and return the valid ones by section."""
        for section, entries in self._raw.items():
            for name in entries:
                self._make(section, name)
            self._check_ids(section)
        self._order_attributes()
        return {key: [it for it in made.values() if it] for key, made in self._made.items()}

    def _report(self, path: Path, message: str) -> None:
        self.problems.append(Problem(self._place(path), message))

    def _list(self, section: str, given: object) -> list[str]:
        built_in, limit = LISTS[section]
        listed = as_list(given)
        found = set()
        assert isinstance(listed, list | tuple)
        for place, each in enumerate(listed):
            try:
                name = clean_name(each)
            except ValueError as error:
                self._report((section, place), str(error))
                continue
            if section == "signals" and name in EVENTS:
                self._report((section, place), f"{name} is the name of a built-in event")
            found.update(lineage(name) if section == "tags" else [name])
        names = [*built_in, *sorted(found - set(built_in))]
        if len(names) > limit:
            self._report((section,), f"there may be {limit} {section}, not {len(names)}")
        return names[:limit]

    def _entries(self, section: str, given: object) -> dict[str, tuple[Path, Mapping[str, Any]]]:
        built_in = BUILT_IN.get(section, {})
        entries: dict[str, Any] = {name: ((section, name), it) for name, it in built_in.items()}
        limit = _LOWER_LIMITS.get(section, MAX_DEFINITIONS)
        if not isinstance(given, Mapping):
            self._report((section,), f"expected definitions by name, not {describe(given)}")
            return entries
        if len(given) > limit:
            self._report((section,), f"there may be {limit:,} {section}, not {len(given):,}")
            return entries
        spellings: dict[str, str] = {}
        for key, fields in given.items():
            try:
                name = clean_name(key)
                if spellings.setdefault(name, key) != key:
                    raise ValueError(f"this is the same name as {spellings[name]!r}")
                if not isinstance(fields, Mapping):
                    raise ValueError(f"expected a table of fields, not {describe(fields)}")
            except ValueError as error:
                self._report((section, key), str(error))
                continue
            entries[name] = (section, key), {**built_in.get(name, {}), **fields}
        return entries

    def _check_attribute_columns(self, unit: type[Unit]) -> None:
        spec = unit.__table__
        for name, (path, _) in self._raw["attributes"].items():
            if name in BUILT_IN["attributes"]:
                continue
            if hasattr(Unit, name) or hasattr(Row, name) or name.startswith("_") or "." in name:
                self._report(path, f"{name} cannot be an attribute: units use that name already")
            elif name in spec.index and not spec.columns[spec.index[name]].fixed:
                self._report(path, f"the column {unit.__name__}.{name} must be Fixed")

    def _params(self, fields: Mapping[str, Any]) -> list[str]:
        params = fields.get("params")
        return [fold(str(name)) for name in params] if isinstance(params, Mapping) else []

    def _parameters(self, attributes: list[str]) -> dict[str, Collection[str]]:
        found: dict[str, Collection[str]] = {}
        for section, entries in self._raw.items():
            usual = attributes if section == "units" else self._models[section].tunable
            if usual:
                found[f"{section}.*"] = usual
            for name, (_, fields) in entries.items():
                found[f"{section}.{name}"] = (*usual, *self._params(fields))
        return found

    def _behaviour(self, name: str) -> Any:
        if name in self._making:
            circle = " -> ".join((*self._making[self._making.index(name) :], name))
            raise ValueError(f"behaviours use each other in a circle: {circle}")
        made = self._make("behaviours", name)
        names = self.names
        names.deepest = max(names.deepest, reached := names.depth + self._heights[name])
        if made and reached > MAX_NESTING:
            raise ValueError(f"with {name}, steps are nested more than {MAX_NESTING} deep")
        return made

    def _make(self, section: str, name: str) -> Any:
        if name in self._made[section]:
            return self._made[section][name]
        names = self.names
        (path, fields) = self._raw[section][name]
        outer = names.params
        names.params = self._params(fields)
        deepest, names.deepest = names.deepest, names.depth
        fixed_fields, names.fixed_fields = names.fixed_fields, set()
        self._making.append(name if section == "behaviours" else "")
        try:
            if "name" in fields:
                self._report((*path, "name"), "its name is its key; use title for what people see")
            given = {"id": stable_id(name), **fields, "name": name}
            made = self._models[section].model_validate(given, context=names)
            self._check(path, made)
        except ValidationError as error:
            made = None
            for each in error.errors():
                where = [part for part in each["loc"] if part != "[key]"]
                self._report((*path, *where), self._message(each))
        finally:
            self._making.pop()
            if section == "behaviours":
                self._heights[name] = names.deepest - names.depth
            names.params = outer
            names.deepest = deepest
            names.fixed_fields = fixed_fields
        self._made[section][name] = made
        return made

    def _check(self, path: Path, made: Definition) -> None:
        for field, bound in BUILT_IN.get(str(path[0]), {}).get(made.name, {}).items():
            if field in ("low", "high"):
                given = getattr(made, field)
                usual = to_fixed(bound)
                if given is None or (given < usual if field == "low" else given > usual):
                    self._report((*path, field), f"this cannot go beyond the built-in {bound:,}")
        for name, param in made.params.items():
            if name in (*made.tunable, "rank", "stacks", "strength", "charge", "time"):
                self._report((*path, "params", name), "this name means something else already")
            if circular := [each for each in param.reads if each in made.params]:
                self._report((*path, "params", name), f"a param cannot read another: {circular[0]}")
        for field, value in vars(made).items():
            if isinstance(value, Node) and value.size > SLOTS * MAX_NODES:
                self._report((*path, field), f"this has more than {MAX_NODES:,} nodes")

    def _message(self, error: ErrorDetails) -> str:
        kind = error["type"]
        given = error["input"]
        if kind == "extra_forbidden":
            field = str(error["loc"][-1])
            return unknown("field", field, self.names.fields.get(field, ()))
        if kind == "missing":
            return "this field is required"
        if kind == "value_error":
            return str(error["ctx"]["error"])
        if kind == "literal_error":
            words = (
                each.strip(" '")
                for each in error["ctx"]["expected"].replace(" or ", ",").split(",")
            )
            return unknown("choice", str(given), words)
        if kind in _BOUNDS:
            (bound,) = error["ctx"].values()
            if not self.names.fixed_fields.isdisjoint(error["loc"]):
                bound = from_fixed(bound)
            return f"expected {_BOUNDS[kind]} {bound}, not {describe(given)}"
        if kind in _EXPECTED:
            return f"expected {_EXPECTED[kind]}, not {describe(given)}"
        return (
            error["msg"].replace("Input should", "it should").replace("Value should", "it should")
        )

    def _check_ids(self, section: str) -> None:
        holders: dict[int, str] = {}
        for name, made in sorted(self._made[section].items()):
            if made and holders.setdefault(made.id, name) != name:
                message = f"its id {made.id} is also that of {holders[made.id]}; give one an id"
                self._report(self._raw[section][name][0], message)

    def _order_attributes(self) -> None:
        made = self._made["attributes"]
        needs = {
            name: [each for each in (it.formula.reads if it and it.formula else ()) if each in made]
            for name, it in sorted(made.items())
        }
        try:
            self.attribute_order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            circle = error.args[1][::-1]
            path = (*self._raw["attributes"][circle[0]][0], "formula")
            self._report(path, f"formulas read each other in a circle: {' -> '.join(circle)}")
