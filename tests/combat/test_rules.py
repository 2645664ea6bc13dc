"""Loading content: what is refused and how, and what two spellings have in common."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.combat.scenes import duel
from tests.combat.test_projectiles import FIREBALL
from tickwright.combat import ContentError, ContentWarning, Rules, combat_part, game_from
from tickwright.sim import Game, Input, RulesError


def problems(data):
    with pytest.raises(ContentError) as caught:
        Rules(data)
    return [str(each) for each in caught.value.problems]


def skill(phases):
    return {"buffs": {"burn": {}}, "skills": {"s": {"phases": phases}}}


def trigger(on, do):
    return {"buffs": {"b": {"triggers": {"on": on, "do": do}}}}


def nested(depth):
    return {"invert": nested(depth - 1)} if depth else {"wait": 1}


@pytest.mark.parametrize(
    ("data", "place", "message"),
    [
        (
            skill({"damge": 1}),
            "skills.s.phases",
            "no action or node 'damge'; did you mean 'damage'",
        ),
        (
            skill([{"wait": 1}, {"add_buff": "bunr"}]),
            "skills.s.phases.sequence[1].add_buff",
            "mean 'burn'",
        ),
        (skill({"damage": 1, "tipe": "magic"}), "skills.s.phases.tipe", "mean 'type'"),
        (skill({"damage": 1, "type": "magik"}), "skills.s.phases.type", "mean 'magic'"),
        (skill({"damage": "source.armor"}), "skills.s.phases.damage", "mean 'armour'"),
        (skill({"damage": "attack_power"}), "skills.s.phases.damage", "mean 'source.attack_power'"),
        (skill({"gate": "has(source, 'state.stuned')"}), "skills.s.phases.gate", "'state.stunned'"),
        (skill({"damage": {"a": 1}}), "skills.s.phases.damage", "or an expression, not a table"),
        (skill({"damage": 1, "power": "lots"}), "skills.s.phases.power", "a number, not 'lots'"),
        ({"units": {"u": {"radius": 2500}}}, "units.u.radius", "at most 2000, not 2500"),
        (skill({"damage": 1, "power": 101}), "skills.s.phases.power", "at most 100, not"),
        ({"buffs": {"b": {"max_stacks": 0}}}, "buffs.b.max_stacks", "at least 1, not 0"),
        (skill({"damage": "1 +"}), "skills.s.phases.damage", "not a number or an expression"),
        (skill({"damage": "rank / 0.0"}), "skills.s.phases.damage", "divides by zero"),
        (skill({"damage": "2 ** 99"}), "skills.s.phases.damage", "and nothing more"),
        (skill({"damage": "__import__('os')"}), "skills.s.phases.damage", "no function"),
        (skill({"damage": "-" * 40 + "1"}), "skills.s.phases.damage", "nested more than 32"),
        (skill({"damage": "(" * 400 + "1" + ")" * 400}), "skills.s.phases.damage", "nested more"),
        (skill({"damage": "1+" * 600}), "skills.s.phases.damage", "may be 1000 characters"),
        (skill({"damage": 1e30}), "skills.s.phases.damage", "beyond the limit"),
        (skill({"damage": "event.amount"}), "skills.s.phases.damage", "only be used in a trigger"),
        (skill({"cancel": True}), "skills.s.phases", "only be used in a trigger"),
        (skill({"damage": 1, "heal": 1}), "skills.s.phases", "damage and heal are separate"),
        (skill({"machine": {"a": {}}, "start": "b"}), "skills.s.phases", "no state 'b'"),
        (skill(nested(30)), "skills.s.phases.invert", "nested more than 24"),
        ({"buffs": {"b": {"on_add": {"wait": 1}}}}, "buffs.b.on_add[0]", "takes time"),
        ({"buffs": {"b": {"reapply": "stak"}}}, "buffs.b.reapply", "mean 'stack'"),
        ({"buffs": {"b": {"max_stacks": True}}}, "buffs.b.max_stacks", "a number, not true"),
        (
            {"buffs": {"b": {"modifiers": {"stat": "sped", "add": 1}}}},
            "buffs.b.modifiers[0].stat",
            "'speed'",
        ),
        ({"buffs": {"b": {"id": 5}, "c": {"id": 5}}}, "buffs.c", "also that of b"),
        ({"buffs": {"Big Burn": {}, "big_burn": {}}}, "buffs.big_burn", "the same name"),
        (skill({"damage": "1,000"}), "skills.s.phases.damage", "ambiguous"),
        ({"skills": {"s": {"cost": [1, 2]}}}, "skills.s", "2 values for 1 ranks"),
        ({"skills": {"s": {"cost": "chance(5)"}}}, "skills.s", "cannot use chance"),
        ({"skills": {"s": {"params": {"range": 5}}}}, "skills.s.params.range", "something else"),
        ({"attributes": {"hp_regen": {"low": -5}}}, "attributes.hp_regen.low", "built-in 0"),
        ({"units": {"u": {"stats": {"speed": 1, "Speed": 2}}}}, "units.u.stats", "the same name"),
        (trigger("damage_dealt", {"set_amount": 1}), "buffs.b.triggers[0].do[0]", "too late"),
        (trigger("death", {"cancel": True}), "buffs.b.triggers[0].do[0]", "works on damage"),
        (trigger("damage_taken", {"heal": "event.dealt"}), "buffs.b.triggers", "not known yet"),
        ({"bufs": {}}, "bufs", "mean 'buffs'"),
        ({"units": {"u": {"stats": {"armor": 1}}}}, "units.u.stats.armor", "mean 'armour'"),
        ({"attributes": {"hp": {}}}, "attributes.hp", "use that name already"),
        (
            {"attributes": {"a": {"formula": "b"}, "b": {"formula": "a + 1"}}},
            "attributes.a.formula",
            "a -> b -> a",
        ),
        ({"behaviours": {"a": {"do": {"behaviour": "a"}}}}, "behaviours.a.do.behaviour", "a -> a"),
        ({"tags": [f"t{n}" for n in range(200)]}, "tags", "there may be 192"),
    ],
)
def test_bad_content_names_its_place_and_the_nearest_name(data, place, message):
    (found,) = problems(data)
    assert found.startswith(place) and message in found


def test_every_problem_is_reported_at_once_with_its_line():
    with pytest.raises(ContentError) as caught:
        Rules.from_toml('[buffs.a]\nduraton = 1\nevery = -1\n\n[units.u]\nskills = ["x"]')
    places = [each.place for each in caught.value.problems]
    assert sorted(place.split(", ")[1] for place in places) == ["line 2", "line 3", "line 6"]


def test_behaviours_that_multiply_are_refused():
    doubled = {f"b{n}": {"do": [{"behaviour": f"b{n - 1}"}] * 9} for n in range(1, 9)}
    found = problems({"behaviours": {"b0": {"do": {"wait": 1}}, **doubled}})
    assert "more than 10,000 nodes" in found[0]


KEYS = st.sampled_from(
    [
        "damage",
        "wait",
        "do",
        "to",
        "within",
        "repeat",
        "machine",
        "start",
        "next",
        "when",
        "on",
        "phases",
        "triggers",
        "modifiers",
        "stat",
        "behaviour",
        "params",
        "sequence",
        "scope",
        "tags",
        "aura",
        "duration",
        "id",
        "name",
        "stats",
        "choose",
        "s",
    ]
)
JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | KEYS
    | st.text("a1.()'-,/ \0é", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.sampled_from(["skills", "buffs", "units", "behaviours", "tags"]), JUNK)
def test_any_data_loads_or_raises_a_content_error(section, junk):
    for data in ({section: junk}, {section: {"s": junk}}, skill(junk), skill({"damage": junk})):
        try:
            assert Rules(Rules(data).content).content
        except ContentError as error:
            assert error.problems


def test_compiled_rules_convert_back_to_source_that_ignores_spelling():
    respelt = (
        FIREBALL.replace('"5 * stacks"', '"(5.0*Stacks)"')
        .replace("0.4", '"0.40"')
        .replace("buffs.burn", "buffs.Burn")
        .replace('{ shoot = "fireball" }', '[{ origin = "source", shoot = "FIREBALL" }]')
    )
    content = Rules.from_toml(FIREBALL).content
    assert (
        Rules.from_toml(respelt).content
        == content
        == Rules(json.loads(json.dumps(content))).content
    )
    assert content["buffs"]["burn"]["on_tick"] == [{"damage": "5 * stacks", "type": "magic"}]
    assert Rules.from_toml(FIREBALL.replace("0.4", "0.5")).content != content


def test_ids_stay_when_other_definitions_come_and_go():
    ids = [Rules({"buffs": {name: {} for name in names}}).buffs["m"].id for names in ("m", "amz")]
    assert ids[0] == ids[1]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - 7 / 2 + 7 % 4", 6.5),
        ("clamp(source.speed, 0, 10) + min(1, 2) + max(1, 2) + abs(-1) + floor(1.9)", 15),
        ("5 if 1 < rank + 1 <= 2 and not has(target, 'state') else 6", 5),
        ("distance(source, target) + exists(target) + stacks_of(target, 'b')", 101),
        ("chance(100) + chance(0) + source.level", 2),
        ("7 / (rank - 1) + 3", 3),
    ],
)
def test_expressions(expression, value):
    play, a, b = duel(f'buffs.b = {{}}\nskills.s.phases = {{ damage = "{expression}" }}')
    play.cast(a, "s", b)
    assert 1000 - play.read(b) == value


def test_a_total_row_and_a_column_of_remarks_are_not_content(tmp_path):
    table = "Name;Radius;Remarks\nimp;12,5;small\nogre;30;\nTotal;{}\n"
    for total, units in (("42,5", ["imp", "ogre"]), ("7", ["imp", "ogre", "total"])):
        (tmp_path / "units.csv").write_text(table.format(total))
        with pytest.warns(ContentWarning):
            assert [unit.name for unit in Rules.load(tmp_path).units] == units
    (tmp_path / "units.csv").write_text("")
    with pytest.raises(ContentError, match=r"units\.csv: this file is empty"):
        Rules.load(tmp_path)


@pytest.mark.parametrize("order", [list, reversed])
def test_nesting_through_behaviours_counts_in_whatever_order_they_are_written(order):
    chain = [("b0", {"do": {"wait": 1}})]
    chain += [(f"b{n}", {"do": {"behaviour": f"b{n - 1}"}}) for n in range(1, 400)]
    assert "nested more than 24" in problems({"behaviours": dict(order(chain))})[0]
    assert Rules({"behaviours": dict(order(chain[:24]))}).content


def test_a_built_in_default_set_to_zero_stays_zero_in_a_replays_content():
    content = Rules({"attributes": {"crit_damage": {"default": 0}}}).content
    assert Rules(content).attributes["crit_damage"].default == 0


@pytest.mark.parametrize(
    ("systems", "words"),
    [
        (lambda rules: [], r"put combat_part\(rules\) in its systems"),
        (lambda rules: [combat_part(Rules({}))], "give combat_part the rules that game_from made"),
    ],
)
def test_game_from_says_why_a_game_lacks_its_content(tmp_path, systems, words):
    class Idle(Input):
        pass

    (tmp_path / "units.toml").write_text("units.pawn.radius = 8\n")
    with pytest.raises(RulesError, match=words):
        game_from(
            tmp_path, lambda rules: Game(name="g", version=1, input=Idle, systems=systems(rules))
        )
