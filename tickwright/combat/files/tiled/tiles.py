"""A Tiled tile layer's data, and its solid tiles merged into boxes."""

import base64
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickwright.combat.files.limits import MAX_TILES, Unreadable


class TileGrid(NamedTuple):
    """A layer's tiles, as a matrix by row and column."""

    left: int
    top: int
    """The column and row of the first tile."""
    gids: NDArray[np.uint32]
    """Global tile ids, with the bits that flip them."""


def tile_grid(layer: Mapping[str, Any]) -> TileGrid:
    """A layer's tiles. Those of an infinite map come in chunks."""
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
        grid[y : y + high, x : x + wide] = tiles.reshape(high, wide)
    return TileGrid(left, top, grid)


def _tiles(data: str | list[Any], compression: str | None, count: int) -> NDArray[np.uint32]:
    try:
        if not isinstance(data, str):
            return np.array(data, np.uint32)
        # One tile too many is enough to tell that the data is too long.
        return np.frombuffer(_unpacked(base64.b64decode(data), compression, 4 * count + 4), "<u4")
    except (ValueError, OverflowError, zlib.error) as error:
        raise Unreadable(f"its tile data is damaged ({error})") from None


def _unpacked(packed: bytes, method: str | None, most: int) -> bytes:
    if not method:
        return packed
    if method in ("zlib", "gzip"):
        either_header = zlib.MAX_WBITS | 32
        return zlib.decompressobj(either_header).decompress(packed, most)
    if method != "zstd":
        raise Unreadable(f"{method} is not read; set the tile layer format to CSV or zlib")
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        return zstd.ZstdDecompressor().decompress(packed, most)
    except zstd.ZstdError as error:
        raise ValueError(error) from None


def merged_boxes(solid: NDArray[np.bool_]) -> Iterator[tuple[int, int, int, int]]:
    """The column, row, width and height of boxes that cover the solid tiles exactly once."""
    started: dict[tuple[int, int], int] = {}
    for row, line in enumerate(np.pad(solid, ((0, 1), (1, 1)))):
        edges = np.flatnonzero(line[1:] != line[:-1]).tolist()
        runs = {run: started.pop(run, row) for run in zip(edges[::2], edges[1::2], strict=True)}
        for (first, end), top in started.items():
            yield first, top, end - first, row - top
        started = runs


def merged_runs(cells: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """The line, start and length of each unbroken run of cells, given as (line, position)."""
    in_order = enumerate(sorted(cells))
    # Along a run, the position and the index rise together.
    for _, run in groupby(in_order, lambda each: (each[1][0], each[1][1] - each[0])):
        (_, (line, start)), *rest = run
        yield line, start, 1 + len(rest)
