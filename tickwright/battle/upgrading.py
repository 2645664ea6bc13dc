"""Moves a saved match to other rules, if they fit it and can run its next ticks."""

import json
import re
from collections.abc import Iterator

from tickwright.battle.constructors import Broadcasts
from tickwright.battle.limits import MatchLimits, check_size
from tickwright.battle.toolkit import uses_toolkit
from tickwright.battle.trial_ticks import run_trial_ticks
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.protocol.recorded_rules import rules_id
from tickwright.sim import Game, OldWorld, RulesError, Setup, SetupError
from tickwright.sim.errors import UpgradeError
from tickwright.sim.upgrading import Upgrade
from tickwright.sync.messages import setup_from
from tickwright.sync.state_schema import recorded_schema

_NUMBER = re.compile(r"-?[\d.]+")


def is_upgrade(game: Game, rules: JournalHeader) -> bool:
    """Whether a build differs from a match's own, and is able to take the match over."""
    if rules_id(game.rules_hash, game.code_digest) == rules_id(rules.rules_hash, rules.code_digest):
        return False
    return bool(game.code_digest) or rules.game_version in game.upgrades_from


def with_folders_content(game: Game, rules: JournalHeader) -> Game:
    """Return the edited build with the match's own content, for `--reload`.

    A running match takes edits to code, but not edits to the content folder.
    """
    if game.code_digest and game.source and game.source.folder:
        try:
            return game.with_content(rules.content_json)
        except RulesError:  # The new code needs the new content.
            return game
    return game


def upgraded_setup(game: Game, rules: JournalHeader, mode: str = "") -> Setup:
    """The match's setup under new rules. Raises UpgradeError if its room could not have them."""
    schema = recorded_schema(rules)
    old = setup_from(rules.setup)
    needs = {
        f"tick_hz cannot change, from {rules.tick_hz}": game.tick_hz == rules.tick_hz,
        "event_driven cannot change": game.event_driven == rules.event_driven,
        "drop_in cannot be added or removed": (game.drop_in is not None) == schema.drop_in,
        f"teams cannot change, from {schema.teams}": game.teams == schema.teams,
        f"the match has {old.seats} seats, over max_players": old.seats <= game.max_players,
        f"the match is {mode}, which is not among modes": mode in ("", *game.modes),
        f"picks must begin with {', '.join(schema.picks)}": (
            list(game.picks[: len(schema.picks)]) == schema.picks
        ),
    }
    for why, holds in needs.items():
        if not holds:
            raise UpgradeError(why)
    if uses_toolkit(game):
        _check_toolkit(game, rules)
    names = {option.name for option in game.all_options}
    kept = {name: value for name, value in old.options.items() if name in names}
    try:
        options = game.resolve_options(kept)
    except SetupError as error:
        raise UpgradeError(str(error)) from None
    return Setup(seats=old.seats, roster=old.roster, seed=old.seed, options=options)


def carry_over(
    broadcasts: Broadcasts, old: OldWorld, handover: HandoverState, limits: MatchLimits
) -> Iterator[object]:
    """Give new worlds the old world's state, in steps. Raises whatever the new rules raise."""
    live, delayed = broadcasts
    world = live.world
    yield from iter(Upgrade(world, old).run_further, False)
    check_size(world, 0, limits)
    upgraded = world.snapshot()
    world.parse_snapshot(upgraded.to_bytes(), old.tick)
    if any(member.bot for member in handover.members.values()) and not world.game.bot:
        raise UpgradeError("the match has bots, and the new rules have no bot")
    yield from run_trial_ticks(world, handover)
    world.restore(upgraded)
    if delayed:
        delayed.world.restore(upgraded)
    live.open_seats(handover.members)


def _check_toolkit(game: Game, rules: JournalHeader) -> None:
    """Refuse an upgrade that changes the shape of the toolkit's content.

    The toolkit's rows refer to definitions and steps by their positions.
    """
    if game.revision_numbers.get("toolkit") != rules.revisions.get("toolkit"):
        raise UpgradeError("the toolkit's revision cannot change")
    if place := _first_reshaped(json.loads(rules.content_json), json.loads(game.content_json)):
        raise UpgradeError(f"only numbers may change in the toolkit's content, unlike at {place}")


def _first_reshaped(old: object, new: object, place: str = "content") -> str:
    """The first place at which two JSON values differ by more than their numbers, or ""."""
    if isinstance(old, list) and isinstance(new, list):
        old = dict(enumerate(old))
        new = dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key not in old or key not in new:
                return f"{place}.{key}"
            if found := _first_reshaped(old[key], new[key], f"{place}.{key}"):
                return found
        return ""
    is_name = isinstance(old, str) and old.isidentifier()
    is_alike = old == new if is_name else _NUMBER.sub("0", str(old)) == _NUMBER.sub("0", str(new))
    return "" if is_alike else place
