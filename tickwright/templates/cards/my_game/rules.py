"""The rules, in the order that a duel meets them."""

from tickwright.sim import Batch, Outcome, Presence, SeatChanged, View, World

from .cards import FACES, FIRST_DECK, KINDS, Kind
from .tables import (
    NOBODY,
    SHORES,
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
    Why,
)

TICK_HZ = 30
WAVE_TICKS = 45
"""The pause before a wave breaks, in which both players see the last card."""
TAUNT_TICKS = 3 * TICK_HZ

HAND_SIZE = 4
SHORE_SIZE = 3
TURNS_PER_WAVE = 4
WAVES = 6
PEARLS_TO_WIN = 8
MAX_MISSED_TURNS = 2

PRIZE = 20
WAVES_FOR_PRIZE = 3
"""A shorter duel pays nothing, so that a friend cannot hand out coins by conceding at once."""


def set_up(world: World) -> None:
    world.spawn(Duel(leader=world.rng().below(2)))
    for seat in (0, 1):
        world.spawn(Player(seat=seat))
    for index in range(SHORES):
        world.spawn(Shore(index=index, pearls=world.rng().between(1, 3)))


def take_decks(world: World, dealt: Batch[Dealt]) -> None:
    for card in dealt:
        world.spawn(DeckCard(seat=card.seat, kind=card.kind))


def begin(world: World) -> None:
    """Draw the hands. Systems run after external events, so the decks have arrived."""
    if world.tick != 1:
        return
    for seat in (0, 1):
        if not deck_of(world, seat):  # A bot, or any seat in `tickwright sim`.
            for name in FIRST_DECK:
                world.spawn(DeckCard(seat=seat, kind=KINDS[name]))
        draw(world, seat)
    start_turn(world, world[Duel][0].leader)


def deck_of(world: World, seat: int) -> list[DeckCard]:
    return [card for card in world[DeckCard] if card.seat == seat]


def draw(world: World, seat: int) -> None:
    """Fill a hand. Each card is chosen as it is drawn, so there is no order to leak."""
    player = world[Player][seat]
    while player.cards_held < HAND_SIZE and (deck := deck_of(world, seat)):
        card = deck[world.rng().below(len(deck))]
        world.spawn(HandCard(seat=seat, kind=card.kind))
        world.despawn(card)
        player.cards_held += 1


def start_turn(world: World, seat: int) -> None:
    duel = world[Duel][0]
    ticks = world.option("turn_seconds") * TICK_HZ
    duel.turn = seat
    duel.deadline = world.tick + ticks
    duel.timer = world.after(ticks, TurnRanOut())


def whose_turn(world: World) -> list[int]:
    """For each player's list of their matches."""
    turn = world[Duel][0].turn
    return [] if turn == NOBODY else [turn]


def end_turn(world: World) -> None:
    duel = world[Duel][0]
    world.cancel(duel.timer)
    duel.turns_taken += 1
    if duel.turns_taken < TURNS_PER_WAVE:
        start_turn(world, 1 - duel.turn)
    else:
        duel.turn = NOBODY
        world.after(WAVE_TICKS, WaveArrived())


def wave_shore(view: View) -> int:
    """The shore on which the next wave breaks."""
    return view[Duel][0].waves_broken % SHORES


def creatures_on(view: View, shore: int, seat: int) -> list[Creature]:
    return [each for each in view[Creature] if each.shore == shore and each.seat == seat]


def strength(view: View, shore: int, seat: int) -> int:
    return sum(each.power for each in creatures_on(view, shore, seat))


def why_not(view: View, seat: int, card: HandCard, shore: int) -> Why | None:
    """Why a card in hand cannot go on a shore, or None if it can. The bot asks too."""
    if len(creatures_on(view, shore, seat)) >= SHORE_SIZE:
        return Why.SHORE_FULL
    if card.kind == Kind.WHALE and shore == wave_shore(view):
        return Why.TOO_SHALLOW
    return None


def play_cards(world: World, plays: Batch[Play]) -> None:
    for play in plays:
        card = world[HandCard].get(play.card)
        if play.seat != world[Duel][0].turn:
            play.refuse(Why.NOT_YOUR_TURN)
        elif card is None or card.seat != play.seat:
            play.refuse(Why.NOT_IN_HAND)
        elif why := why_not(world, play.seat, card, play.shore):
            play.refuse(why)
        else:
            summon(world, play.seat, card.kind, play.shore)
            world.despawn(card)
            world[Player][play.seat].cards_held -= 1
            world[Player][play.seat].missed_turns = 0
            draw(world, play.seat)
            end_turn(world)


def summon(world: World, seat: int, kind: Kind, shore: int) -> None:
    """Put a creature on a shore, and do what its card says."""
    creature = Creature(seat=seat, kind=kind, shore=shore, power=FACES[kind].power)
    rivals = sorted(creatures_on(world, shore, 1 - seat), key=lambda each: each.power)
    match kind:
        case Kind.HERRING:
            for other in world[Creature]:
                if other.seat == seat and other.kind == Kind.HERRING:
                    other.power += 2
        case Kind.EEL if rivals:
            rivals[-1].power = max(0, rivals[-1].power - 3)
        case Kind.GULL:
            world[Shore][shore].pearls += 1
        case Kind.TURTLE:
            creature.waves_left = 2
        case Kind.PUFFER:
            creature.power += 2 * len(rivals)
        case Kind.SHARK if rivals:
            world.despawn(rivals[0])
    world.spawn(creature)


def pass_turns(world: World, passes: Batch[Pass]) -> None:
    for each in passes:
        if each.seat != world[Duel][0].turn:
            each.refuse(Why.NOT_YOUR_TURN)
        else:
            world[Player][each.seat].missed_turns = 0
            end_turn(world)


def skip_late_turn(world: World, _: Batch[TurnRanOut]) -> None:
    player = world[Player][world[Duel][0].turn]
    player.missed_turns += 1
    if player.missed_turns == MAX_MISSED_TURNS:
        give_up(world, player.seat)
    else:
        end_turn(world)


def break_wave(world: World, _: Batch[WaveArrived]) -> None:
    duel = world[Duel][0]
    shore = world[Shore][wave_shore(world)]
    lead = strength(world, shore.index, 0) - strength(world, shore.index, 1)
    winner = NOBODY if lead == 0 else 0 if lead > 0 else 1
    world.emit(WaveBroke(winner=winner, pearls=shore.pearls))
    if winner != NOBODY:
        world[Player][winner].pearls += shore.pearls
        shore.pearls = 0
    shore.pearls += world.rng().between(1, 3)
    wash(world, shore.index)

    duel.waves_broken += 1
    duel.turns_taken = 0
    # Moving last is an advantage, so it goes to whoever lost this wave.
    duel.leader = 1 - duel.leader if winner == NOBODY else winner
    if duel.waves_broken == WAVES or any(each.pearls >= PEARLS_TO_WIN for each in world[Player]):
        world.finish()
    else:
        start_turn(world, duel.leader)


def wash(world: World, shore: int) -> None:
    for creature in world[Creature]:
        if creature.shore == shore:
            creature.waves_left -= 1
            if not creature.waves_left:
                world.despawn(creature)
        elif creature.kind == Kind.CORAL:
            creature.power += 2


def pass_on_taunts(world: World, taunts: Batch[Taunt]) -> None:
    for taunt in taunts:
        player = world[Player][taunt.seat]
        if world.tick < player.next_taunt:
            taunt.refuse(Why.TOO_SOON)
        else:
            player.next_taunt = world.tick + TAUNT_TICKS
            world.emit(Taunted(seat=taunt.seat, words=taunt.words))


def accept_concessions(world: World, concessions: Batch[Concede]) -> None:
    for each in concessions:
        give_up(world, each.seat)


def forfeit_leavers(world: World, changes: Batch[SeatChanged]) -> None:
    """A player who only drops can come back, until they have missed too many turns."""
    for change in changes:
        if change.presence == Presence.LEFT:
            give_up(world, change.seat)


def give_up(world: World, seat: int) -> None:
    world[Player][seat].gave_up = True
    world.finish()


def result(world: World) -> Outcome:
    pearls = {each.seat: each.pearls for each in world[Player]}
    stayed = {each.seat: each.pearls for each in world[Player] if not each.gave_up}
    winners = Outcome.by_score(stayed).winners
    if len(winners) != 1:
        return Outcome(winners, pearls, draw=True)
    (winner,) = winners
    if world[Duel][0].waves_broken < WAVES_FOR_PRIZE and pearls[winner] < PEARLS_TO_WIN:
        return Outcome(winners, pearls)
    return Outcome(
        winners, pearls, stats={winner: {"victories": 1}}, grants={winner: {"coins": PRIZE}}
    )
