"""A Tiled tile layer's data, and its solid tiles merged into boxes."""

import base64
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickwright.combat.files.limits import MAX_TILES, Unreadable

TILE_ID = (1 << 28) - 1
"""The bits above these only flip and turn a tile."""


def tile_grid(layer: Mapping[str, Any]) -> tuple[int, int, NDArray[np.uint32]]:
    """The column and row of a layer's first tile, and its tiles. Infinite maps come in chunks."""
    chunks = layer.get("chunks", [{**layer, "x": 0, "y": 0}])
    left, top = (min((each[axis] for each in chunks), default=0) for axis in "xy")
    across = max((each["x"] + each["width"] for each in chunks), default=0) - left
    down = max((each["y"] + each["height"] for each in chunks), default=0) - top
    if max(across * down, sum(abs(each["width"] * each["height"]) for each in chunks)) > MAX_TILES:
        raise Unreadable(f"a layer has at most {MAX_TILES:,} tiles")
    grid = np.zeros((down, across), np.uint32)
    for each in chunks:
        x, y, wide, high = each["x"] - left, each["y"] - top, each["width"], each["height"]
        tiles = _tiles(each["data"], layer.get("compression"), max(wide * high, 0))
        if len(tiles) != wide * high:
            raise Unreadable(f"its data does not hold {wide} by {high} tiles")
        grid[y : y + high, x : x + wide] = tiles.reshape(high, wide) & TILE_ID
    return left, top, grid


def _tiles(data: str | list[int], compression: str | None, count: int) -> NDArray[np.uint32]:
    if not isinstance(data, str):
        return np.array(data, np.uint32)
    if compression not in (None, "", "zlib", "gzip"):
        raise Unreadable(f"{compression} is not read; set the tile layer format to CSV or zlib")
    try:
        packed = base64.b64decode(data)
        if compression:
            either_header = zlib.MAX_WBITS | 32
            packed = zlib.decompressobj(either_header).decompress(packed, 4 * count + 4)
        return np.frombuffer(packed, "<u4")
    except (ValueError, zlib.error) as error:
        raise Unreadable(f"its tile data is damaged ({error})") from None


def merged_boxes(solid: NDArray[np.bool_]) -> Iterator[tuple[int, int, int, int]]:
    """The column, row, width and height of boxes that cover the solid tiles exactly once."""
    started: dict[tuple[int, int], int] = {}
    for row, line in enumerate(np.pad(solid, ((0, 1), (1, 1)))):
        edges = np.flatnonzero(line[1:] != line[:-1]).tolist()
        runs = {run: started.pop(run, row) for run in zip(edges[::2], edges[1::2], strict=True)}
        for (first, end), top in started.items():
            yield first, top, end - first, row - top
        started = runs
