import base64
import gzip
import json
import zlib
from decimal import Decimal

import numpy as np
import pytest

from tickwright.combat.files import read_folder


@pytest.fixture
def read(tmp_path):
    def read(*layers, **extra):
        size = {"width": 6, "height": 5, "tilewidth": 10, "tileheight": 20}
        (tmp_path / "Lane.tmj").write_text(json.dumps({**size, "layers": layers, **extra}))
        return read_folder(tmp_path)

    return read


def objects_of(sources):
    assert not sources.problems
    return sources.data["maps"]["lane"]["objects"]


def things(*objects, **extra):
    return {"type": "objectgroup", "name": "things", "objects": objects, **extra}


def tiles(data, **extra):
    return {"type": "tilelayer", "name": "Solid", "width": 6, "height": 5, "data": data, **extra}


def test_objects_are_placed_in_map_coordinates(read):
    at = {"x": 10, "y": 20}
    line = [{"x": 0, "y": 0}, {"x": 5.500000001, "y": 0}]
    link = [{"name": "to", "type": "object", "value": 7}]
    items = [
        {**at, "name": "a", "class": "wall", "width": 40, "height": 8, "rotation": -270, "id": 7},
        {**at, "name": "b", "type": "tree", "width": 6, "height": 6, "ellipse": True},
        {**at, "name": "c", "point": True, "properties": link},
        {**at, "name": "d", "polyline": line, "rotation": 90},
        {**at, "name": "e", "gid": 1 << 31 | 1, "width": 10, "height": 10},
        {**at, "text": {"text": "a note"}},
    ]
    team = [{"name": "team", "type": "int", "value": 2}]
    group = {
        "type": "group",
        "offsetx": 100,
        "layers": [things(*items, offsety=1, properties=team)],
    }
    sources = read(group)
    found = objects_of(sources)
    assert [[each[key] for key in ("kind", "shape", "x", "y", "angle")] for each in found] == [
        ["wall", "box", 106, 41, 90],
        ["tree", "circle", 113, 24, 0],
        ["", "point", 110, 21, 0],
        ["", "polyline", 110, 21, 0],
        ["", "box", 115, 16, 0],
    ]
    assert found[3]["points"] == [[110, 21], [110, Decimal("26.5")]]
    assert found[2]["properties"] == {"team": 2, "to": "a"}
    place = sources.place(("maps", "lane", "objects", 0, "kind"))
    assert place == "Lane.tmj, layer things, object 7 a, kind"

    items[0]["id"] = link[0]["value"] = 99
    group["layers"] = [things(*items[::-1], offsety=1, properties=team, visible=False, id=4)]
    assert repr(read(group, nextobjectid=100).data) == repr(sources.data)


@pytest.mark.parametrize("seed", range(5))
def test_boxes_cover_the_solid_tiles_once_in_every_format(read, seed):
    grid = np.random.default_rng(seed).integers(0, 3, (5, 6)).astype("<u4")
    found, covered = objects_of(read(tiles(grid.ravel().tolist()))), np.zeros((5, 6), int)
    for box in found:
        left, top = (box["x"] - box["width"] // 2) // 10, (box["y"] - box["height"] // 2) // 20
        covered[top : top + box["height"] // 20, left : left + box["width"] // 10] += 1
    assert (covered == (grid > 0)).all() and len(found) < covered.sum()
    for name, pack in {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress}.items():
        data = base64.b64encode(pack(grid.tobytes())).decode()
        assert objects_of(read(tiles(data, encoding="base64", compression=name))) == found
    chunks = [
        {"x": x, "y": 0, "width": 3, "height": 5, "data": grid[:, x : x + 3].ravel().tolist()}
        for x in (3, 0)
    ]
    assert objects_of(read(tiles(None, chunks=chunks))) == found


def test_a_tileset_says_which_tiles_are_solid(read, tmp_path):
    layer = tiles([1] * 18 + [2] * 12, name="ground")
    assert objects_of(read(layer)) == []
    solid = '<properties><property name="solid" type="bool" value="true"/></properties>'
    (tmp_path / "rock.tsx").write_text(f'<tileset><tile id="1">{solid}</tile></tileset>')
    for tileset in ({"source": "rock.tsx"}, {"tiles": [{"id": 1, "type": "solid"}]}):
        (box,) = objects_of(read(layer, tilesets=[{"firstgid": 1, **tileset}]))
        assert (box["x"], box["y"], box["width"], box["height"]) == (30, 80, 60, 40)


def test_each_fault_of_a_map_is_named(read):
    swollen = base64.b64encode(zlib.compress(bytes(1 << 22))).decode()
    sources = read(
        things({"id": 1, "template": "a.tx"}, {"width": -2, "height": 3}, {"x": "1"}),
        tiles("AAAAAAAA", compression="zstd"),
        tiles(swollen, compression="zlib"),
        tiles([], width=1 << 20),
    )
    causes = ["no such file", "damaged", "6 by 5 tiles", "at most", "negative", "its x must be"]
    for cause, problem in zip(causes, sources.problems, strict=True):
        assert cause in problem.message
    assert sources.problems[0].place == "Lane.tmj, layer things, object 1, template a.tx"
    assert "only orthogonal" in read(orientation="isometric").problems[0].message
    assert "as Tiled saves it" in read(5).problems[0].message
