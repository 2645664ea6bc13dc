"""The solids of a map's tile layers, in as few boxes as is simple."""

from collections.abc import Callable, Iterator
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from tickwright.combat.files.limits import MAX_TILES
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.tiled.layers import Layer
from tickwright.combat.files.tiled.objects import SOLID, MapTooLarge, Piece
from tickwright.combat.files.tiled.properties import property_list
from tickwright.combat.files.tiled.shapes import ZERO, Point, Shape, box
from tickwright.combat.files.tiled.tiles import TileGrid, merged_boxes, merged_runs, tile_grid
from tickwright.combat.files.tiled.tilesets import TILE_ID, Tile, Tilesets

Cell = tuple[int, int]
"""A column and a row."""

_MAX_IN_ALL = 4 * MAX_TILES
_MAX_SHAPES = 200_000


class TileLayers:
    """Turns a map's tile layers into collision shapes, within the limits for a whole map."""

    def __init__(
        self,
        sources: Sources,
        tilesets: Tilesets,
        cell_size: Point,
        pieces_of: Callable[[Tile], list[Piece]],
    ) -> None:
        self._sources = sources
        self._tilesets = tilesets
        self._cell_size = cell_size
        self._pieces_of = pieces_of
        described = tilesets.described.items()
        self._solid = [gid for gid, tile in described if tile.solid]
        self._shaped = [gid for gid, tile in described if tile.collision_objects]
        self._tiles_left = _MAX_IN_ALL
        self._shapes_left = _MAX_SHAPES

    def decode(self, layer: Layer) -> TileGrid:
        """Unpack a layer's tiles. Raises `MapTooLarge` once the map has had too many."""
        decoded = tile_grid(layer.item)
        self._tiles_left -= decoded.gids.size
        if self._tiles_left < 0:
            raise MapTooLarge(f"a map's layers have at most {_MAX_IN_ALL:,} tiles in all")
        return decoded

    def drawn_area(self, decoded: TileGrid) -> Shape | None:
        """The box round a layer's tiles, before its offset."""
        left, top, grid = decoded
        columns, rows = (np.flatnonzero(grid.any(axis)).tolist() for axis in (0, 1))
        if not columns:
            return None
        across, down = columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1
        return self._cells((left + columns[0], top + rows[0]), across, down)

    def pieces(
        self, layer: Layer, place: str, decoded: TileGrid | None
    ) -> Iterator[tuple[Piece, Cell]]:
        """A layer's solids and other collision shapes, each with the cell that it starts in.

        If it is not `decoded` yet, that is done only if it can have any.
        """
        said = self._solidity(layer, place)
        if said is False or not (said or self._solid or self._shaped):
            return
        left, top, grid = decoded or self.decode(layer)
        ids = grid & TILE_ID
        shaped = [gid for gid in self._shaped if said or self._tilesets[gid].solid is not False]
        has_shapes = np.isin(ids, shaped)
        filled = (ids != 0 if said else np.isin(ids, self._solid)) & ~has_shapes

        strips: dict[Shape, list[Cell]] = {}
        whole_cell = self._cells((0, 0), 1, 1)
        for gid, rows, columns in _occurrences(grid, has_shapes):
            for piece in self._drawn(gid):
                if _is_plain_box(piece) and piece.shape == whole_cell:
                    filled[rows, columns] = True
                    continue
                self._shapes_left -= len(rows)
                if self._shapes_left < 0:
                    raise MapTooLarge(
                        f"a map's tiles have at most {_MAX_SHAPES:,} collision shapes"
                    )
                cells = list(zip((columns + left).tolist(), (rows + top).tolist(), strict=True))
                if _is_plain_box(piece):
                    strips.setdefault(piece.shape, []).extend(cells)
                else:
                    for cell in cells:
                        yield piece._replace(shape=piece.shape.moved(*self._corner(cell))), cell

        for shape, cells in strips.items():
            yield from self._joined(shape, cells)
        for column, row, across, down in merged_boxes(filled):
            cell = (left + column, top + row)
            yield Piece(self._cells(cell, across, down)), cell

    def _solidity(self, layer: Layer, place: str) -> bool | None:
        """True if every tile is solid, False if none is, and None if each decides for itself."""
        if not self._sources.settings.guesses:
            return layer.solid
        if layer.solid_by_itself:
            return True
        if layer.solid:
            self._sources.warn_unread(place, "that this layer's group is solid")
        elif layer.solid is False and self._solid:
            self._sources.warn_unread(place, "solid = false on a layer with solid tiles")
        return None

    def _drawn(self, gid: int) -> Iterator[Piece]:
        """A tile's collision shapes, flipped as `gid` says, from the top left of its cell."""
        tile = self._tilesets[gid]
        size = self._cell_size if tile.tileset.get("tilerendersize") == "grid" else tile.size
        for piece in self._pieces_of(tile):
            shape = tile.drawn(piece.shape, gid, size).moved(ZERO, self._cell_size[1])
            yield piece._replace(shape=shape)

    def _joined(self, shape: Shape, cells: list[Cell]) -> Iterator[tuple[Piece, Cell]]:
        """Place one box in each of many cells, joining the boxes that touch into one."""
        if shape.width == self._cell_size[0]:
            rows = merged_runs((row, column) for column, row in cells)
            runs = [((column, row), length, 1) for row, column, length in rows]
        elif shape.height == self._cell_size[1]:
            runs = [((column, row), 1, length) for column, row, length in merged_runs(cells)]
        else:
            runs = [(cell, 1, 1) for cell in cells]
        left, top = shape.x - shape.width / 2, shape.y - shape.height / 2
        for cell, across, down in runs:
            run = box(left, top, shape.width * across, shape.height * down)
            yield Piece(run.moved(*self._corner(cell))), cell

    def _corner(self, cell: Cell) -> Point:
        return cell[0] * self._cell_size[0], cell[1] * self._cell_size[1]

    def _cells(self, first: Cell, across: int, down: int) -> Shape:
        width, height = self._cell_size
        return box(*self._corner(first), Decimal(across) * width, Decimal(down) * height)


def _is_plain_box(piece: Piece) -> bool:
    """Whether it is an upright solid box, with no name or property that merging would lose."""
    is_upright_box = piece.shape.form == "box" and not piece.shape.degrees
    is_bare = not piece.name and not any(map(property_list, piece.owners))
    return piece.kind == SOLID and is_upright_box and is_bare


def _occurrences(
    grid: NDArray[np.uint32], wanted: NDArray[np.bool_]
) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.intp]]]:
    """Each distinct value among the wanted cells, with the rows and columns that hold it."""
    rows, columns = np.nonzero(wanted)
    order = np.argsort(grid[rows, columns], kind="stable")
    values, starts = np.unique(grid[rows, columns][order], return_index=True)
    for value, each in zip(values.tolist(), np.split(order, starts[1:]), strict=False):
        yield value, rows[each], columns[each]
