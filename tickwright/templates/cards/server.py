"""The server, with all that outlasts a duel: decks, the shop and the leaderboard."""

from aiohttp import web
from tickwright.server import Leaderboard, Refusal, SeatAttempt, Server, Write, WriteAttempt

from my_game import CONTENT
from my_game.cards import FACES, FIRST_DECK, FREE_CARDS, KINDS, fault_in_deck
from my_game.tables import Dealt

# A room that a player made pays nothing and counts for nothing, since they chose its rival.
server = Server(
    game=["my_game:game"],
    workers=1,
    grants_from="not_private",
    bots_after_s=4,
)
server.leaderboards.declare(
    Leaderboard("victories", stat="victories", keep="sum", from_matches="not_private")
)
server.storage.declare("bought", read="owner")
server.storage.declare("deck", read="owner", write="owner")


async def check_deck(user_id: str, deck: object) -> None:
    """Raise Refusal unless the player may use this deck."""
    bought = await server.storage.get(user_id, "bought")
    owned = FREE_CARDS + (bought.value if bought else [])
    if fault := fault_in_deck(deck, owned):
        raise Refusal(fault)


@server.on_write("deck")
async def vet_deck(attempt: WriteAttempt) -> None:
    if not attempt.is_delete:
        await check_deck(attempt.user_id, attempt.value)


@server.on_seat
async def deal_deck(seat: SeatAttempt) -> list[Dealt]:
    """Give the match a seat's deck. It is checked again, as cards may have changed since."""
    saved = None if seat.bot else await server.storage.get(seat.user_id, "deck")
    if saved:
        await check_deck(seat.user_id, saved.value)
    deck = saved.value if saved else FIRST_DECK
    return [Dealt(seat=seat.index, kind=KINDS[name]) for name in deck]


async def buy(user_id: str, name: str) -> None:
    """Take the coins and give the card, in one transaction.

    Raises Refusal for a card that is not for sale, and TickwrightError if the player cannot pay.
    Buying a card again changes nothing, so a request whose answer was lost can be repeated.
    """
    if name not in KINDS or name in FREE_CARDS:
        raise Refusal("that card is not for sale")
    bought = await server.storage.get(user_id, "bought")
    names = bought.value if bought else []
    await server.wallet.change(
        user_id,
        {"coins": -FACES[KINDS[name]].price},
        key=f"card-{name}",
        reason=f"the {name}",
        # The version makes this fail, with nothing spent, if another purchase came in between.
        writes=[Write("bought", [*names, name], version=bought.version if bought else 0)],
    )


@server.routes.get("/api/cards")
async def get_cards(request: web.Request) -> web.Response:
    return web.json_response(CONTENT)


@server.routes.post("/api/cards/{name}/buy")
async def post_purchase(request: web.Request) -> web.Response:
    await buy(await server.user_of(request), request.match_info["name"])
    return web.json_response({})


if __name__ == "__main__":
    server.run(open_page=True)
