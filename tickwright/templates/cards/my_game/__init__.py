"""A card duel for the pearls on three shores, which the waves reach in turn."""

from pathlib import Path

from tickwright.sim import Game, Option

from . import rules
from .bot import bot
from .cards import CATALOGUE
from .tables import (
    Concede,
    Creature,
    Dealt,
    DeckCard,
    Duel,
    HandCard,
    Pass,
    Play,
    Player,
    Shore,
    Taunt,
    Taunted,
    TurnRanOut,
    WaveArrived,
    WaveBroke,
)

CONTENT = CATALOGUE | {
    "hand_size": rules.HAND_SIZE,
    "turns_per_wave": rules.TURNS_PER_WAVE,
    "waves": rules.WAVES,
    "pearls_to_win": rules.PEARLS_TO_WIN,
    "prize": rules.PRIZE,
    "waves_for_prize": rules.WAVES_FOR_PRIZE,
}
"""What the page needs to know of the rules."""

game = Game(
    name="my_game",
    version=1,
    tick_hz=rules.TICK_HZ,
    event_driven=True,  # It runs only for a move or a timer, and sleeps while nobody is there.
    whose_turn=rules.whose_turn,
    min_players=2,
    max_players=2,
    modes=["statesync"],  # The frame feed would show each player the other's hand.
    options=[Option("turn_seconds", 30, low=5, high=7 * 24 * 3600)],
    content=CONTENT,
    tables=[Duel, Player, Shore, DeckCard, HandCard, Creature],
    commands=[Play, Pass, Taunt, Concede],
    events=[Dealt, TurnRanOut, WaveArrived, WaveBroke, Taunted],
    setup=rules.set_up,
    systems=[rules.begin],
    handlers=[
        rules.take_decks,
        rules.play_cards,
        rules.pass_turns,
        rules.skip_late_turn,
        rules.break_wave,
        rules.pass_on_taunts,
        rules.accept_concessions,
        rules.forfeit_leavers,
    ],
    result=rules.result,
    bot=bot,
    bot_interval=rules.TICK_HZ * 3 // 2,
    view=Path(__file__).with_name("web"),
)
