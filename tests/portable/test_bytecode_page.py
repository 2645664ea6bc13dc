"""The example in docs/bytecode.md does what the page says."""

import re

from tests.support.processes import ROOT
from tickwright.portable.bytecode import Op
from tickwright.portable.interpreter import Interpreter
from tickwright.protocol import wire
from tickwright.sync.replica import Replica
from tickwright.sync.schema import WireSchema


def test_the_example_moves_only_the_players_own_rows():
    page = (ROOT / "docs" / "bytecode.md").read_text()
    listing = re.findall(r"^ ?\d+   (\d+) (\d+) (\d+) (\d+) +(\w+)", page, re.M)
    assert [Op(int(each[0])).name for each in listing] == [each[4] for each in listing]
    program = wire.Program(
        version=1,
        code=[int(word) for each in listing for word in each[:4]],
        registers=7,
        constants=[1],
        tables=["hero"],
        columns=[{"name": "seat"}, {"name": "x"}],
        inputs=["move"],
    )
    hero = wire.TableSchema(name="hero", columns=[{"name": "seat"}, {"name": "x"}], limit=9)
    move = wire.ColumnSchema(name="move", low=-9, high=9)
    schema = WireSchema.from_message(wire.Schema(tables=[hero], input=[move]))
    view = Replica(schema, {})
    view["hero"].load([[1, 2, 100], [2, 0, 200], [3, 2, 300]])
    Interpreter(program.SerializeToString(), view, schema.input).step(view, 2, schema.input(move=5))
    assert [row.x for row in view["hero"]] == [105, 200, 305]
