"""The card template's rules on every tick, to compare with the template itself."""

from dataclasses import replace

from tickwright.templates.cards.my_game import game as cards

game = replace(cards, name="ticking", event_driven=False, whose_turn=None)
