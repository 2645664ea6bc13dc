"""A rival that sees only what a player in its seat would."""

from tickwright.sim import Rng, View

from .cards import FACES, Kind
from .rules import TURNS_PER_WAVE, WAVES, creatures_on, strength, wave_shore, why_not
from .tables import SHORES, Duel, HandCard, Pass, Play, Shore

LIKELY_REPLY = 4
"""The power that it expects of each card that its rival has yet to play."""


def bot(view: View, seat: int, rng: Rng) -> Play | Pass | None:
    if view[Duel][0].turn != seat:
        return None
    moves = [
        (worth(view, seat, card.kind, shore) + rng.below(3), card.id, shore)
        for card in view[HandCard]
        for shore in range(SHORES)
        if card.seat == seat and not why_not(view, seat, card, shore)
    ]
    if not moves:
        return Pass()
    _, best_card, best_shore = max(moves)
    return Play(card=best_card, shore=best_shore)


def worth(view: View, seat: int, kind: Kind, shore: int) -> int:
    """Guess what a move is worth: the power that it adds where needed, times the pearls there."""
    duel = view[Duel][0]
    waves_away = (shore - wave_shore(view)) % SHORES
    if duel.waves_broken + waves_away >= WAVES:
        return 0
    power = FACES[kind].power
    if kind == Kind.CORAL:
        power += 2 * waves_away
    if kind == Kind.EEL and creatures_on(view, shore, 1 - seat):
        power += 3
    pearls = view[Shore][shore].pearls
    if waves_away:
        return power * pearls // 2

    turns_left = TURNS_PER_WAVE - duel.turns_taken - 1
    replies = (turns_left + 1) // 2
    lead = strength(view, shore, seat) - strength(view, shore, 1 - seat) - replies * LIKELY_REPLY
    best_lead = lead + power + turns_left // 2 * LIKELY_REPLY
    is_settled = lead > 0 or best_lead < 0
    return 0 if is_settled else (power + 2) * pearls
