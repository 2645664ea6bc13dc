"""Text, enums and booleans on their way to clients and reports."""

import asyncio
import json
from contextlib import aclosing

import pytest

from tests.browser.column_vectors import GOLDEN_COLUMNS, events_in, row_case, text_case
from tests.browser.vectors import decoded_states, messages_in
from tests.channel.test_channel import playing, under_way
from tests.support.play import lobby, refused, start_match, virtual
from tests.support.signs import SAYINGS, Billed, Mood, Said, Sign, Wood, signs
from tickwright.protocol import TickwrightError, wire
from tickwright.server.commands import query
from tickwright.sim import Setup, World
from tickwright.sync import desync
from tickwright.sync.schema import WireSchema, schema_of


def test_the_golden_columns():
    golden = json.loads(GOLDEN_COLUMNS.read_text())
    joined, states = golden["feed"]["joined"], golden["feed"]["states"]
    decoded = decoded_states(joined, [each["frame"] for each in states])
    assert [each | {"events": events_in(joined, each["frame"])} for each in decoded] == states
    assert {state["tables"]["sign"][1]["words"] for state in states} == set(SAYINGS)
    assert [text_case(each["size"], each["cells"]) for each in golden["text"]] == golden["text"]
    (message,) = messages_in(bytes.fromhex(golden["rows"]["joined"]))
    cases = golden["rows"]["cases"]
    assert [row_case(message.schema.events[0], each["values"]) for each in cases] == cases


@pytest.mark.parametrize(
    "damage",
    [
        lambda columns: columns.pop(2),
        lambda columns: setattr(columns[1], "text_bytes", 1 << 30),
        lambda columns: setattr(columns[1], "text_bytes", 0),
        lambda columns: setattr(columns[8].enumeration.members[0], "name", "CROSS"),
        lambda columns: setattr(columns[8].enumeration.members[0], "name", "_value_"),
        lambda columns: setattr(columns[8].enumeration.members[0], "name", "__init__"),
        lambda columns: setattr(columns[8].enumeration.members[0], "name", ""),
        lambda columns: setattr(columns[8].enumeration, "name", "\0"),
    ],
)
def test_a_damaged_schema_is_refused(damage):
    schema = schema_of(signs).to_message()
    damage(schema.tables[1].columns)
    with pytest.raises(TickwrightError, match="MALFORMED"):
        WireSchema.from_message(schema)


def test_a_desync_report_has_the_text_and_the_members_name():
    ours, theirs = (World(signs, Setup.filled(signs, 1)) for _ in range(2))
    theirs[Sign][0].words, theirs[Sign][0].mood = "forged", Mood.CROSS
    report = desync.compare(ours.snapshot(), wire.Desync(state=theirs.snapshot().to_bytes()))
    found = [(each["field"], each["server"], each["client"]) for each in report["differences"]]
    assert found == [("words", SAYINGS[0], "forged"), ("mood", "CALM", "CROSS")]


@virtual()
async def test_the_channel_gives_text_and_names_and_takes_an_enum_by_name(capsys):
    async with playing(signs) as play:
        await under_way(play)
        await play.ada.send(mood="CROSS")
        with refused(wire.INPUT_REFUSED, "one of CALM, CROSS"):
            await play.ada.send(mood="cross")
        (field,) = (await play.ada.query("describe_input"))["fields"]
        assert field["choices"] == ["CALM", "CROSS"]
        await asyncio.sleep(0.2)
        found = await play.ada.query("inspect_player_view")
        mine, other = found["tables"]["sign"]
        public = {"id": 1, "seat": 0, "words": SAYINGS[0], "x": 0, "y": 0, "mood": "CROSS"}
        assert mine == public | {"lit": 1, "back": "private", "wood": "OAK"}
        assert "back" not in other

        heard = []
        async with aclosing(play.ada.events()) as events:
            while len(heard) < 12:
                heard.append(await anext(events))
        assert {each["action"] for each in heard[1:]} == {"said"}
        said = [each["data"] for each in heard[1:]]
        assert {each["words"] for each in said} == set(SAYINGS)
        assert {(each["seat"], each["aside"], each["wood"]) for each in said} == {
            (0, "quietly", "ASH"),
            (1, "", "ASH"),
        }

    mine["words"] = SAYINGS[-1]
    query._show(found)
    assert "words=\\x1b[2J" in capsys.readouterr().out


@pytest.mark.parametrize("game", [signs, None])
@virtual()
async def test_a_python_client_reads_them_with_or_without_the_rules(game):
    async with lobby(signs) as server:
        play = await start_match(server, signs, client={"game": game})
        match, heard = play.matches[0], []
        match.on("said", heard.append)
        await asyncio.sleep(1)
        mine, other = match.view["sign"]
        assert (mine.words, mine.back, mine.draft if game else "") == (SAYINGS[0], "private", "")
        assert (mine.mood.name, mine.wood.name) == ("CALM", "OAK")
        assert (other.back, other.wood) == ("", 0)
        # With no rules a boolean is a number, as it was before the schema marked booleans.
        assert repr(mine.lit) == ("True" if game else "1")
        assert {each.words for each in heard} == set(SAYINGS)
        assert {(each.seat, each.aside) for each in heard} == {(0, "quietly"), (1, "")}
        assert type(heard[0].wood) is type(mine.wood)
        assert game is None or (heard[0].thought, heard[0].wood) == ("", Wood.ASH)
        assert [each.name for each in schema_of(signs).to_message().events] == ["said"]
        (listed,) = await play.clients[0].games()
        assert not (listed.external_events or listed.backend_events)


@virtual()
async def test_the_frame_feed_announces_no_backend_event():
    async with lobby(signs) as server:
        play = await start_match(server, signs, mode="framesync")
        heard = []
        play.matches[0].on(Said, heard.append)
        with pytest.raises(ValueError, match="no event 'billed' for players"):
            play.matches[0].on(Billed, heard.append)
        await asyncio.sleep(1)
        assert {type(each) for each in heard} == {Said}
        assert Billed in map(type, play.world.announced)
