"""Rows as named values and as cells, from a manifest alone."""

import subprocess
import sys
from enum import IntEnum
from random import Random

import pytest

from tickwright.protocol import TickwrightError, rows, wire
from tickwright.sim import ONE, Audience, Event, Fixed, Game, Input, Text, column
from tickwright.sim.row_access import cells_of
from tickwright.sync.messages import manifest


class Rarity(IntEnum):
    COMMON = 1
    RARE = 5


class Dealt(Event, external=True):
    slot: int = column(low=1, high=9)
    title: Text[13] = column("plain", audience=Audience.NOBODY)
    rarity: Rarity
    foil: bool
    weight: Fixed = column(low=0, high=2 * ONE)


class Bought(Event, audience=Audience.BACKEND):
    item: Text[4]


class Keys(Input):
    pass


MANIFEST = manifest(Game(name="g", version=1, input=Keys, events=[Bought, Dealt]))
(SCHEMA,) = MANIFEST.external_events


def test_a_row_crosses_as_plain_data_and_can_be_made_again():
    row = Dealt(slot=3, title="é世界🎮!", rarity=Rarity.RARE, foil=True, weight=ONE // 2)
    name, values = rows.name_and_values(row)
    assert rows.find_schema(MANIFEST.external_events, name) == (0, SCHEMA)
    cells = rows.cells_from(SCHEMA, values)
    assert cells == cells_of(row)[1:]
    assert Dealt(**rows.values_from(SCHEMA, cells)) == row
    shown = {"slot": 3, "title": "é世界🎮!", "rarity": "RARE", "foil": 1, "weight": 0.5}
    assert rows.json_from(SCHEMA, cells) == shown
    assert rows.cells_from_json(SCHEMA, shown | {"slot": 3.0}) == cells
    assert rows.cells_from(SCHEMA, {"slot": 1}) == cells_of(Dealt(slot=1))[1:]


def test_what_is_not_a_row_of_the_game_is_refused():
    for other in (Dealt, {"slot": 1}):
        with pytest.raises(TypeError, match="an instance of"):
            rows.name_and_values(other)
    with pytest.raises(TickwrightError, match="no event 'dealt'; the game has bought"):
        rows.find_schema(MANIFEST.backend_events, "dealt")
    with pytest.raises(TickwrightError, match="has 7 cells, not 1"):
        rows.check_cells(SCHEMA, [1])
    with pytest.raises(rows.FieldError, match=r"dealt\.slot must be given"):
        rows.cells_from(SCHEMA, {})


@pytest.mark.parametrize("convert", [rows.cells_from, rows.cells_from_json])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("slot", each) for each in (0, 10, 1.5, "1", None, [1], 1 << 20_000)],
        *[("title", each) for each in ("x" * 14, "é" * 7, "a\0", "\udfff", 5, None)],
        *[("rarity", each) for each in (0, 2, "rare", {})],
        *[("weight", each) for each in (-1, 3 * ONE, float("nan"), 1e308, "1", 1 << 20_000)],
        ("foil", 2),
        ("title.1", 0),
        ("id", 1),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_bad_value_is_refused_by_its_field(convert, field, value):
    with pytest.raises(rows.FieldError, match=f"^dealt.{field} ") as refusal:
        convert(SCHEMA, {"slot": 1, field: value})
    too_long = value in ("x" * 14, "é" * 7)
    assert refusal.value.code == (wire.TOO_LARGE if too_long else wire.INVALID_ARGUMENT)
    assert refusal.value.field == field


def test_the_gateway_and_the_simulation_accept_and_read_the_same_cells():
    random, verdicts = Random(1), set()
    odd = [0, 1, 2, 5, -1, 0x80, 0x4100, 0x80A0ED, 0x80C0, 0xA9C3, 0x414141414141, 1 << 48]
    for _ in range(500):
        cells = cells_of(Dealt(slot=1, title="x" * random.randrange(14)))
        cells[random.randrange(1, len(cells))] = random.choice(odd)
        fault = Dealt.__table__.fault_in(cells)
        try:
            rows.check_cells(SCHEMA, cells[1:])
            assert not fault
        except rows.FieldError as error:
            assert fault.startswith(f"dealt.{error.field} ")
        verdicts.add(fault.partition(" ")[0])
        assert {"id": 0} | rows.values_from(SCHEMA, cells[1:]) == Dealt.__table__.values_of(cells)
    assert len(verdicts) == 6


def test_it_needs_no_simulation():
    code = "import sys, tickwright.protocol.rows; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
