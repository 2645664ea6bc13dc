"""The stretches of a replay that each have one build of the rules, and finding those builds."""

from dataclasses import dataclass, field

from tickwright.protocol.pb.journal_pb2 import JournalHeader
from tickwright.sim import Game, RulesError
from tickwright.sim.builds import find_build
from tickwright.sync.journal import JournalError


@dataclass(eq=False)
class Stage:
    """A stretch of a replay under one build of the rules.

    It begins with a checkpoint, and has the frames up to the first tick of the next stage.
    """

    rules: JournalHeader
    packed_rules: bytes
    """The rules in the packed form that the stage's checkpoints have."""
    first_tick: int
    checkpoints: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By tick, where each one's record begins and ends."""
    following: "Stage | None" = None


def recorded_build(game: Game, rules: JournalHeader) -> Game | None:
    """The build of `game` that a journal names. Raises RulesError if its content does not load."""
    if game.name != rules.game:
        return None
    return find_build(
        game, rules.rules_hash, rules.content_json, rules.revisions, rules.game_version
    )


def build_for(game: Game, stage: Stage, name: str) -> Game:
    """The build of `game` that plays a stage of the replay called `name`. Raises JournalError."""
    rules = stage.rules
    try:
        build = recorded_build(game, rules)
    except RulesError as error:
        raise JournalError(f"{name} has content that does not load: {error}") from None
    if build:
        return build
    if (game.name, game.version) == (rules.game, rules.game_version):
        for part, number in sorted(rules.revisions.items()):
            if number > (ours := game.revision_numbers.get(part, 1)):
                raise JournalError(
                    f"{name} was recorded with revision {number} of {part!r}, but "
                    f"{game.name} here has {ours}; play it with the release that recorded it"
                )
    since = f" from tick {rules.since_tick}" if stage.packed_rules else ""
    raise JournalError(
        f"{name} was recorded{since} with rules hash {rules.rules_hash} ({rules.game} "
        f"version {rules.game_version}), but {game.name} version {game.version} here has "
        f"{game.rules_hash}; play it with the release that recorded it, "
        "or list that build in Game(earlier=...)"
    )
