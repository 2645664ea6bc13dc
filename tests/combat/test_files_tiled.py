"""Maps as Tiled saves them: in XML, with templates, collision shapes, classes and properties."""

import base64
import json
import shutil
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.content import load, write_files
from tests.support.processes import ROOT
from tickwright.combat import ContentError, Obstacle, Rules
from tickwright.sim import ONE

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACROSS, DOWN, DIAGONAL = 1 << 31, 1 << 30, 1 << 29
SIZE = {"width": 4, "height": 2, "tilewidth": 32, "tileheight": 32}
LOWER_HALF = {"x": 0, "y": 16, "width": 32, "height": 16}
CORNER = {"x": 0, "y": 0, "width": 8, "height": 4}
CRATE = {"x": 32, "y": 0, "width": 32, "height": 32}


def properties(**values):
    return {"properties": [{"name": name, "value": value} for name, value in values.items()]}


def things(*objects, **extra):
    return {"type": "objectgroup", "name": "things", "objects": objects, **extra}


def ground(*gids, **extra):
    data = [*gids, *[0] * (8 - len(gids))]
    return {"type": "tilelayer", "name": "ground", "width": 4, "height": 2, "data": data, **extra}


def group(*layers, **extra):
    return {"type": "group", "name": "group", "layers": layers, **extra}


def tileset(*shapes, tile=(), **extra):
    tiles = [{"id": 0, "objectgroup": {"objects": shapes}, **dict(tile)}]
    return {"firstgid": 1, "tilewidth": 32, "tileheight": 32, "tiles": tiles, **extra}


def tmj(*layers, **extra):
    return json.dumps({**SIZE, "layers": layers, **extra})


def tmx(body, infinite=0):
    size = " ".join(f'{key}="{value}"' for key, value in SIZE.items())
    return f'<?xml version="1.0"?>\n<map {size} infinite="{infinite}">{body}</map>'


def boxes(objects):
    return sorted((it.x / ONE, it.y / ONE, it.width / ONE, it.height / ONE) for it in objects)


def solids(found):
    return boxes(found.of_kind("solid"))


@pytest.fixture
def read(tmp_path):
    def read(files, version=2):
        """The map `m` and the warnings, from these files alone. Text stands for m.tmj."""
        shutil.rmtree(folder := tmp_path / "content", ignore_errors=True)
        files = {"m.tmj": files} if isinstance(files, str) else files
        write_files(folder, {"format.toml": f"format = {version}", **files})
        rules, warned = load(folder)
        assert Rules(json.loads(json.dumps(rules.content))).content == rules.content
        return rules.maps["m"], warned

    return read


CHUNK = {"x": 16, "y": 0, "width": 2, "height": 1, "data": [1, 0]}
WALL_TILE = tileset(tile={"type": "solid"})
OUTSIDE = {
    "../art/set.json": json.dumps({**WALL_TILE, "objectalignment": "center"}),
    "m.tmj": tmj(
        ground(0, 1),
        things({"gid": 1, "x": 64, "y": 32, "width": 32, "height": 32}),
        tilesets=[{"firstgid": 1, "source": "../art/set.json"}],
    ),
}
CLASS_IN_TSX = {
    "set.tsx": '<tileset><tile id="0"><properties><property name="light" type="class">'
    '<properties><property name="range" type="int" value="5"/></properties>'
    "</property></properties></tile></tileset>",
    "m.tmj": tmj(things({"gid": 1, **CRATE}), tilesets=[{"firstgid": 1, "source": "set.tsx"}]),
}
WALL_CLASS = {"name": "wall", "type": "class", "members": properties(solid=True)["properties"]}
PROJECT = {
    "game.tiled-project": json.dumps({"propertyTypes": [WALL_CLASS]}),
    "m.tmj": tmj(things({"type": "wall", **CRATE})),
}
WHOLE = [(48, 16, 32, 32)]
HALF = [(48, 24, 32, 16)]


@pytest.mark.parametrize(
    ("files", "look", "right", "before", "warning"),
    [
        (tmj(ground(0, 1), tilesets=[tileset(LOWER_HALF)]), solids, HALF, [], "collision shapes"),
        (
            tmj(ground(0, 1), tilesets=[tileset(LOWER_HALF, tile={"type": "solid"})]),
            *(solids, HALF, WHOLE, "collision shapes"),
        ),
        (tmj(things(CRATE | properties(solid=True))), solids, WHOLE, [], "this object is solid"),
        (tmj(things(CRATE, **properties(solid=True))), solids, WHOLE, [], "this object is solid"),
        (tmj(group(ground(0, 1), name="Solid")), solids, WHOLE, [], "group is solid"),
        (
            tmj(ground(0, 1, **properties(solid=False)), tilesets=[WALL_TILE]),
            *(solids, [], WHOLE, "solid = false"),
        ),
        (tmj(**properties(gravity=9)), lambda it: it.number("gravity"), 9 * ONE, 0, "own prop"),
        (
            tmj(ground(chunks=[CHUNK]), things({"y": 90, "point": True}), infinite=True),
            *(lambda it: (it.width / ONE, it.height / ONE), (544, 90), (128, 64), "infinite"),
        ),
        (OUTSIDE, solids, [*WHOLE, (64, 32, 32, 32)], [], "outside the content folder"),
        (
            tmj(ground(0, 1), tilesets=[{"firstgid": 1, "tileproperties": {"0": {"solid": True}}}]),
            *(solids, WHOLE, [], "before 1.2"),
        ),
        (
            tmj(things({"gid": 1, "x": 32, "y": 32}), tilesets=[tileset()]),
            *(lambda it: boxes(it.objects), WHOLE, [(32, 32, 0, 0)], "size from its tile"),
        ),
        (
            tmj(things(CRATE | {"gid": 1, "y": 32}), tilesets=[tileset(tileoffset={"x": 2})]),
            *(lambda it: boxes(it.objects), [(50, 16, 32, 32)], WHOLE, "drawing offset"),
        ),
        (
            CLASS_IN_TSX,
            *(lambda it: it.objects[0].properties["light"], {"range": 5}, "", "property light"),
        ),
        (PROJECT, solids, WHOLE, [], "project's classes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_format_1_passes_over_with_a_warning(read, files, look, right, before, warning):
    found, warned = read(files)
    assert (look(found), warned) == (right, [])
    found, (line,) = read(files, version=1)
    assert look(found) == before
    assert warning in line and "write format = 2" in line


def test_a_tileset_outside_the_folder_must_be_there_only_in_format_2(read, tmp_path):
    art = OUTSIDE | {"../art/set.json": json.dumps(tileset())}
    assert read(art, version=1)[1] == []
    shutil.rmtree(tmp_path / "art")
    assert boxes(read(OUTSIDE["m.tmj"], version=1)[0].objects) == [(80, 16, 32, 32)]
    with pytest.raises(ContentError, match=r"m.tmj, tileset ../art/set.json: there is no such"):
        read(OUTSIDE["m.tmj"])


@pytest.mark.parametrize(
    ("flips", "expected"),
    [
        (0, (4, 2, 8, 4)),
        (ACROSS, (28, 2, 8, 4)),
        (DOWN, (4, 30, 8, 4)),
        (DIAGONAL, (2, 4, 4, 8)),
        (DIAGONAL | ACROSS, (30, 4, 4, 8)),
        (DIAGONAL | DOWN, (2, 28, 4, 8)),
    ],
)
def test_a_collision_shape_flips_with_its_tile(read, flips, expected):
    found, _ = read(tmj(ground(1 | flips), tilesets=[tileset(CORNER)]))
    assert solids(found) == [expected] and found.objects[0].angle == 0


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"tileheight": 64}, (4, 2, 8, 4)),
        ({"tileoffset": {"x": 3, "y": -1}}, (7, 33, 8, 4)),
        ({"tileheight": 64, "tilerendersize": "grid"}, (4, 33, 8, 2)),
        ({"tile": {"imagewidth": 16, "imageheight": 16}}, (4, 50, 8, 4)),
    ],
)
def test_a_tiles_image_stands_on_the_bottom_left_of_its_cell(read, extra, expected):
    found, _ = read(tmj(ground(0, 0, 0, 0, 1), tilesets=[tileset(CORNER, **extra)]))
    assert solids(found) == [expected]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (LOWER_HALF, [(16, 56, 32, 16), (32, 24, 64, 16), (112, 24, 32, 16)]),
        ({"width": 8, "height": 32}, [(4, 32, 8, 64), (36, 16, 8, 32), (100, 16, 8, 32)]),
        ({"width": 32, "height": 32}, [(16, 48, 32, 32), (32, 16, 64, 32), (112, 16, 32, 32)]),
    ],
)
def test_collision_boxes_that_touch_become_one(read, shape, expected):
    assert solids(read(tmj(ground(1, 1, 0, 1, 1), tilesets=[tileset(shape)]))[0]) == expected


def test_a_collision_shape_keeps_its_class_and_may_say_that_it_is_not_solid(read):
    slope = {"type": "ramp", "polygon": [{"x": 0, "y": 32}, {"x": 32, "y": 32}, {"x": 32, "y": 0}]}
    shapes = [slope, {"type": "water", **CORNER, **properties(solid=False)}, {"point": True}]
    found, _ = read(tmj(ground(0, 1 | ACROSS, offsety=100), tilesets=[tileset(*shapes)]))
    (solid,), (ramp,) = found.of_kind("solid"), found.of_kind("ramp")
    assert [(x / ONE, y / ONE) for x, y in solid.points] == [(64, 132), (32, 132), (32, 100)]
    assert ramp.points == solid.points and len(found.objects) == 3
    assert boxes(found.of_kind("water")) == [(60, 102, 8, 4)]


def test_a_tile_objects_collision_shapes_are_scaled_flipped_and_turned_with_it(read):
    tree = {"gid": 1 | ACROSS, "name": "oak", "x": 100, "y": 100, "width": 64, "height": 96}
    found, _ = read(tmj(things(tree | {"rotation": 90}), tilesets=[tileset(CORNER)]))
    (solid,) = found.of_kind("solid")
    assert (solids(found), solid.angle / ONE, solid.name) == ([(190, 156, 16, 12)], 90, "oak")
    assert boxes(found.of_kind("things")) == [(148, 132, 64, 96)]
    found, _ = read(tmj(things(tree | properties(solid=False)), tilesets=[tileset(CORNER)]))
    assert solids(found) == []
    found, _ = read(tmj(things(tree), tilesets=[tileset(CORNER, tile={"type": "solid"})]))
    assert boxes(found.objects) == [(156, 10, 16, 12)]


def test_a_solid_object_is_still_found_by_its_own_class(read):
    spawn = {"type": "spawn", "point": True}
    found, _ = read(tmj(things({"type": "door", **CRATE}, spawn, name="solid")))
    assert boxes(found.of_kind("door")) == solids(found) == WHOLE


@pytest.mark.parametrize("version", [1, 2])
def test_an_oval_is_an_outline_round_its_centre(read, version):
    oval = {"name": "puddle", "ellipse": True, "width": 60, "height": 30}
    found, warned = read(
        tmj(things(oval, oval | {"name": "z", "ellipse": 0, "capsule": 1})), version
    )
    puddle, pill = found.objects
    assert (puddle.shape, boxes([puddle]), warned) == ("ellipse", [(30, 15, 60, 30)], [])
    for x, y in puddle.points:
        assert ((x / ONE - 30) / 30) ** 2 + ((y / ONE - 15) / 15) ** 2 == pytest.approx(1, abs=1e-3)
    assert len(list(puddle.obstacles(Obstacle))) == len(puddle.points) == 24
    assert pill.shape == "capsule" and {(15 * ONE, 0), (45 * ONE, 0)} <= set(pill.points)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        (
            "chest.tj",
            json.dumps(
                {
                    "tileset": {"firstgid": 1, "source": "set.tsj"},
                    "object": {"name": "chest", "gid": 1, "width": 32, "height": 32}
                    | properties(gold=10, locked=True),
                }
            ),
        ),
        (
            "chest.tx",
            '<template><tileset firstgid="1" source="set.tsj"/>'
            '<object name="chest" gid="1" width="32" height="32"><properties>'
            '<property name="gold" type="int" value="10"/>'
            '<property name="locked" type="bool" value="true"/></properties></object></template>',
        ),
    ],
    ids=["json", "xml"],
)
def test_an_instance_overrides_its_template(read, version, name, template):
    plain = {"template": f"kit/{name}", "x": 32, "y": 32}
    changed = plain | {"name": "hoard", "width": 64} | properties(gold=99)
    files = {
        "m.tmj": tmj(things(plain, changed), tilesets=[WALL_TILE]),
        f"kit/{name}": template,
        "kit/set.tsj": json.dumps(tileset(tile={"type": "loot"})),
    }
    found, warned = read(files, version)
    chest, hoard = found.of_kind("loot")
    assert (boxes([chest, hoard]), warned) == ([*WHOLE, (64, 16, 64, 32)], [])
    assert (chest.name, chest.properties) == ("chest", {"gold": 10, "locked": True})
    assert (hoard.name, hoard.properties) == ("hoard", {"gold": 99, "locked": True})


def reference(target):
    return {"name": "lever", "properties": [{"name": "opens", "type": "object", "value": target}]}


def test_a_reference_finds_exactly_one_object(read):
    found, _ = read(tmj(things(reference(2), {"id": 2, **CRATE})), version=1)
    lever, door = found.objects
    assert lever.properties["opens"] == door.name == "object_2"
    twins = tmj(things(reference(2), {"id": 2, "name": "door"}, {"id": 3, "name": "door"}))
    assert "one of several called 'door'" in read(twins, version=1)[1][0]
    with pytest.raises(ContentError, match="object lever: property opens refers to one of several"):
        read(twins)


def test_a_property_of_a_class_has_the_projects_defaults(read):
    def member(name, value, kind=None):
        return {
            "name": name,
            "value": value,
            **({"type": "class", "propertyType": kind} if kind else {}),
        }

    types = [
        {"name": "Light", "members": [member("range", 1), member("power", 2)]},
        {"name": "lamp", "members": [member("team", 1), member("glow", {"power": 3}, "Light")]},
        {"name": "Side", "type": "enum", "values": ["left"]},
    ]
    light = {"name": "light", "type": "class", "propertytype": "Light", "value": {"range": 5}}
    lamp = tmj(things({"type": "lamp", "properties": [light]}))
    (alone,) = read(lamp, version=1)[0].objects
    assert (alone.properties, alone.number("light.range")) == ({"light": {"range": 5}}, 5 * ONE)
    files = {"m.tmj": lamp, "a.tiled-project": json.dumps({"propertyTypes": types})}
    assert read(files)[0].objects[0].properties == {
        "team": 1,
        "glow": {"range": 1, "power": 3},
        "light": {"range": 5, "power": 2},
    }
    types[0]["members"].append(member("again", {}, "Light"))
    with pytest.raises(ContentError, match="class Light contains itself"):
        read(files | {"a.tiled-project": json.dumps({"propertyTypes": types})})


@pytest.mark.parametrize("version", [1, 2])
def test_a_tileset_from_before_tiled_1_2(read, version):
    old = {"firstgid": 1, "tiles": {"0": {"type": "solid"}}}
    assert solids(read(tmj(ground(0, 1), tilesets=[old]), version)[0]) == WHOLE


def packed(compress):
    return base64.b64encode(compress(bytes(4) + b"\1" + bytes(27))).decode()


@pytest.mark.parametrize(
    "data",
    [
        '<data encoding="csv">\n0,1,0,0,\n0,0,0,0\n</data>',
        '<data><tile/><tile gid="1"/>' + "<tile/>" * 6 + "</data>",
        f'<data encoding="base64">\n {packed(bytes)}\n</data>',
        f'<data encoding="base64" compression="zlib">{packed(zlib.compress)}</data>',
        f'<data encoding="base64" compression="zstd">{packed(zstd.compress)}</data>',
        '<data encoding="csv"><chunk x="1" y="0" width="1" height="2">1,0</chunk></data>',
    ],
    ids=["csv", "xml", "base64", "zlib", "zstd", "chunks"],
)
def test_every_tile_layer_format(read, data):
    layer = f'<layer name="solid" width="4" height="2">{data}</layer>'
    assert solids(read({"m.tmx": tmx(layer)}, version=1)[0]) == WHOLE


XML = tmx(
    '<tileset firstgid="1" tilewidth="32" tileheight="32"><tile id="0"><objectgroup>'
    '<object x="0" y="16" width="32" height="16"/></objectgroup></tile></tileset>'
    '<imagelayer name="sky"><image source="sky.png"/></imagelayer>'
    '<layer name="ground" width="4" height="2"><data encoding="csv">0,1,0,0,0,0,0,0</data></layer>'
    '<group name="group" offsetx="1.5"><objectgroup name="things">'
    '<object id="1" name="7" class="wall" x="3" width="8" height="4" rotation="-30"/>'
    '<object id="2" x="1e2" y="5"><polygon points="0,0 -4.5,2 3,9"/></object>'
    '<object id="3" width="6" height="6"><ellipse/></object>'
    '<object id="4" width="9" height="9"><text>a note</text></object>'
    '<object id="5" name="lever"><point/><properties>'
    '<property name="opens" type="object" value="1"/>'
    '<property name="says">two\nlines</property><property name="code" value="007"/>'
    '<property name="delay" type="float" value="0.25"/></properties></object>'
    "</objectgroup></group>"
)
LEVER = (
    reference(1)["properties"] + properties(says="two\nlines", code="007", delay=0.25)["properties"]
)
JSON = tmj(
    ground(0, 1),
    group(
        things(
            {
                "id": 1,
                "name": "7",
                "type": "wall",
                "x": 3,
                "width": 8,
                "height": 4,
                "rotation": 330,
            },
            {"x": 100, "y": 5, "polygon": [{}, {"x": -4.5, "y": 2}, {"x": 3, "y": 9}]},
            {"width": 6, "height": 6, "ellipse": True},
            {"name": "lever", "point": True, "properties": LEVER},
        ),
        offsetx=1.5,
    ),
    tilesets=[tileset(LOWER_HALF)],
)


def test_a_map_is_the_same_in_xml_as_in_json(read):
    found, _ = read(JSON)
    assert len(found.objects) == 5
    assert read({"m.tmx": XML}) == read({"m.tmx": XML, "m.toml": "tags = []"}) == (found, [])


def test_a_list_property_gives_its_items(read):
    items = '<item type="int" value="3"/><item value="key"/><item type="object" value="1"/>'
    listed = f'<properties><property name="loot" type="list">{items}</property></properties>'
    found, _ = read(
        {"m.tmx": tmx(listed + '<objectgroup><object id="1" name="door"/></objectgroup>')}
    )
    assert found.properties == {"loot": [3, "key", "door"]}


def test_a_map_beside_its_export_is_in_doubt(read):
    both = {"m.tmx": XML, "m.tmj": tmj()}
    with pytest.raises(ContentError, match=r"^m.tmx: m.tmj may differ from this map: delete"):
        read(both)
    found, (warning,) = read(both, version=1)
    assert found.objects == () and warning.startswith("m.tmx: format 1 reads only the JSON")
    found, (warning,) = read({"m.tmx": XML, "m.toml": "maps.m = { width = 1, height = 1 }"}, 1)
    assert found.objects == () and "does not read a map beside m.toml" in warning


@pytest.mark.parametrize(
    ("files", "place"),
    [
        (tmj(things({"id": 1, **CRATE, **properties(solid="yes")})), "layer things, object 1"),
        (tmj(group(ground(1), ground(1), **properties(solid=""))), "layer group"),
        (tmj(ground(1), tilesets=[tileset(tile=properties(solid="on"))]), "tileset, tile 0"),
    ],
    ids=["object", "group", "tile"],
)
def test_a_solid_property_that_is_neither_true_nor_false(read, files, place):
    found, (warning,) = read(files, version=1)
    assert solids(found) == [] and warning.startswith(f"m.tmj, {place}: format 1 takes this as not")
    with pytest.raises(ContentError, match=f"^m.tmj, {place}: its solid property is '"):
        read(files)


def test_what_lies_before_an_infinite_maps_origin_is_kept_and_warned_of(read):
    empty = '<layer name="bare" width="4" height="2"><data encoding="csv"/></layer>'
    chunk = '<chunk x="-2" y="0" width="2" height="1">0,1</chunk>'
    layer = f'<layer name="solid"><data encoding="csv">{chunk}</data></layer>'
    found, (warning,) = read({"m.tmx": tmx(empty + layer, infinite=1)})
    assert solids(found) == [(-16, 16, 32, 32)] and "m.tmx: it reaches to -32, 0" in warning


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (tmj(orientation="isometric"), "m.tmj: the map is isometric, .* Map Properties"),
        (tmj(things(reference(9))), "object lever: property opens refers to object 9, which is"),
        (tmj(things(CRATE | properties(solid=False), name="solid")), "solid is false here"),
        ({"m.tmx": ""}, "m.tmx: this file is empty"),
        ({"m.tmx": XML[:-9]}, "m.tmx, line 3: this is not valid XML"),
        ({"m.tmx": "<tmx><body/></tmx>"}, "m.tmx: this XML is not from Tiled"),
        ({"m.tmx": '<!DOCTYPE map [<!ENTITY a "b">]><map/>'}, "may not declare XML entities"),
        ({"m.tmx": tmx("<group>" * 5000 + "</group>" * 5000)}, "m.tmx: this is nested too deep"),
        ({"m.tmx": XML.replace('x="3"', 'x="3,5"')}, "object 1 7: its x must be a number"),
        ({"m.tmx": XML.replace("0,1,0,", "0,x,0,")}, "layer ground: its tile data is damaged"),
        ({"m.tmx": XML.replace("0.25", "soon")}, "property delay is of type float, but is 'soon'"),
        ({"m.tmj": tmj(things({"template": "a.tj"})), "a.tj": "{"}, "template a.tj, line 1: "),
        (
            tmj(ground(width=500, height=500, data=[1] * 250_000), tilesets=[tileset(CORNER)]),
            "at most 200,000 collision shapes",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_map_that_cannot_be_read_says_where_and_why(read, files, expected):
    with pytest.raises(ContentError, match=expected):
        read(files)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data())
def test_a_mangled_map_gives_rules_or_a_problem(data):
    maps = ROOT / "tests" / "fixtures" / "content_2" / "maps"
    files = {each.name: each.read_text() for each in sorted(maps.iterdir())}
    name = data.draw(st.sampled_from(sorted(files)))
    parts = files[name].split('"')
    value = data.draw(st.sampled_from(["", "0", "-1", "1.5", "1e99", "x", "class", "object", ".."]))
    parts[2 * data.draw(st.integers(2, len(parts) // 2 - 1)) + 1] = value
    with TemporaryDirectory() as folder, suppress(ContentError):
        write_files(Path(folder), files | {name: '"'.join(parts), "format.toml": "format = 2"})
        rules, _ = load(folder)
        assert Rules(json.loads(json.dumps(rules.content))).content == rules.content
