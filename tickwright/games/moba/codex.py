"""The content as this game reads it. Rules and bots share it; it holds no run state."""

from collections.abc import Iterator

from tickwright.combat import ContentError, Problem, Rules
from tickwright.games.moba.definitions import (
    Battlefield,
    FighterType,
    HeroSkill,
    Item,
    Scenario,
    Wave,
)
from tickwright.games.moba.names import Buffs, Cues, Scenarios, Skills, Tags
from tickwright.sim import PickCard, View

_NAMED_BY_THE_RULES = {
    "scenarios": [Scenarios.VALLEY],
    "skills": [Skills.TRAINING, Skills.RECALL, Skills.RECKONING],
    "buffs": [Buffs.FALLEN, Buffs.WARDED, Buffs.CRUMBLING],
    "cues": [Cues.LEVEL_UP],
    "tags": [Tags.CHANNEL, Tags.MOTION],
}


class Codex:
    """The content's sections, checked for what the rules need.

    Raises ContentError if that is missing.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.units = rules.library(FighterType)
        self.skills = rules.library(HeroSkill)
        self.items = rules.library(Item)
        self.waves = rules.library(Wave)
        self.scenarios = rules.library(Scenario)
        self.maps = rules.library(Battlefield)
        self.heroes = [each.name for each in self.units if each.layer == "hero"]
        if problems := list(self._problems()):
            raise ContentError(problems)

    def scenario(self, view: View) -> Scenario:
        """The scenario that a match was set up with."""
        return self.scenarios[view.options["scenario"]]

    def field(self, view: View) -> Battlefield:
        """The map that a match is played on."""
        return self.maps[self.scenario(view).map]

    def bar(self, kind: int) -> list[HeroSkill]:
        """A hero's skills by slot: its own, and then those that every hero has."""
        return [
            self.skills[name] for name in (*self.units[kind].skills, Skills.TRAINING, Skills.RECALL)
        ]

    def card(self, name: str) -> PickCard:
        """A hero and its skills, for choosing one in the lobby."""
        hero = self.units[name]
        skills = [self.skills[each] for each in hero.skills]
        details = [f"{each.title or each.name}: {each.description}" for each in skills]
        return PickCard(hero.title or name, hero.description, hero.icon or "", details)

    def _problems(self) -> Iterator[Problem]:
        for section, names in _NAMED_BY_THE_RULES.items():
            for name in names:
                if name not in self.rules.declared[section]:
                    yield Problem(section, f"the rules need one called {name!r}")
        for each in self.scenarios:
            for name in each.roster:
                if name not in self.heroes:
                    yield Problem(f"scenarios.{each.name}.roster", f"{name} is not a hero")
            for part in ("tower", "core", "fountain"):
                if self.units[name := getattr(each, part)].layer != "structure":
                    yield Problem(f"scenarios.{each.name}.{part}", f"{name} is not a structure")
        for wave in self.waves:
            for name in wave.creeps:
                if self.units[name].layer != "ground":
                    yield Problem(f"waves.{wave.name}.creeps", f"{name} is not a creep")
        for item in self.items:
            buff = self.rules.buffs[item.buff] if item.buff else None
            if buff and not (buff.survives_death and buff.reapply == "separate"):
                needs = 'survives_death = true and reapply = "separate"'
                yield Problem(f"items.{item.name}.buff", f"an item's buff needs {needs}")
