"""Picks one viewer's rows from a scene: by audience, reach, update rate and budget."""

from tests.oracles.feed import picture, scene
from tests.oracles.feed.audience import NONE, clearance
from tests.oracles.feed.delta import varint_size, zigzag
from tests.oracles.feed.schema import AUDIENCE, COLUMN_AUDIENCES, PRIORITY, WIDTH
from tickwright.sim import Audience

MAX_PRIORITY = 15


# A viewer is one vector. HALF_WIDTH is 0 without interest management. CURSOR_* is the last row
# that the budget's rotation served.
SEAT, TEAM, ALL_SEEING, X, Y, HALF_WIDTH, HALF_HEIGHT, CIRCLE, MARGIN, BUDGET = range(10)
CURSOR_TABLE, CURSOR_ID, PERIODS = range(10, 13)
VIEWER_SIZE = PERIODS + 3

# A pick is a scene row, its place in the last picture, and whether it is updated on this tick.
_ROW, _TABLE, _LAST, _CLEARANCE, _SEND, _RANK, _COST, PICK_WIDTH = range(8)

_OWNER, _VIEWERS = int(Audience.OWNER), int(Audience.VIEWERS)
_DISTANCE_BITS = 12
_PLACE_BITS = 32


def within(dx, dy, half_width, half_height, circle):
    if dx > half_width or dy > half_height:
        return False
    return not circle or dx * dx + dy * dy <= half_width * half_width


def gather(rows, by_seat, grid, viewer, found):
    """The positioned rows out to where they would leave, and the seat's own, in scene order."""
    x, y, margin = viewer[X], viewer[Y], viewer[MARGIN]
    count = grid.in_box(x, y, viewer[HALF_WIDTH] + margin, viewer[HALF_HEIGHT] + margin, found)
    row = by_seat[viewer[SEAT], scene.FIRST_OWNED] if viewer[SEAT] != NONE else NONE
    while row != NONE:
        dx, dy = abs(rows[row, scene.X] - x), abs(rows[row, scene.Y] - y)
        if dx > viewer[HALF_WIDTH] + margin or dy > viewer[HALF_HEIGHT] + margin:
            found[count] = row
            count += 1
        row = rows[row, scene.NEXT_OWNED]
    found[:count].sort()
    return count


def choose(
    rows,
    starts,
    layout,
    listed,
    nearby,
    seen,
    viewer,
    last,
    last_starts,
    tick,
    picks,
):
    """Pick among the first `listed` rows and then `nearby`. An empty `seen` means no fog."""
    seat, team, all_seeing = viewer[SEAT], viewer[TEAM], viewer[ALL_SEEING]
    width, height, circle = viewer[HALF_WIDTH], viewer[HALF_HEIGHT], viewer[CIRCLE]
    count = table = before = 0
    for candidate in range(listed + len(nearby)):
        row = candidate if candidate < listed else nearby[candidate - listed]
        while row >= starts[table + 1]:
            table += 1
            before = last_starts[table]
        owner, audience = rows[row, scene.OWNER], layout[table, AUDIENCE]
        allowed = clearance(owner, rows[row, scene.TEAM], seat, team, all_seeing)
        if audience != _VIEWERS and audience > allowed:
            continue
        if audience == _VIEWERS and len(seen) and not seen[row] and allowed != _OWNER:
            continue
        entity, end = rows[row, scene.ID], last_starts[table + 1]
        while before < end and last[before, picture.ID] < entity:
            before += 1
        known = before < end and last[before, picture.ID] == entity
        send, rank = True, NONE
        if candidate >= listed and owner == seat and seat != NONE:
            rank = 0
        elif candidate >= listed:
            dx, dy = abs(rows[row, scene.X] - viewer[X]), abs(rows[row, scene.Y] - viewer[Y])
            margin = viewer[MARGIN] if known else 0
            if not within(dx, dy, width + margin, height + margin, circle):
                continue
            square, reach = dx * dx + dy * dy, max(width, height)
            near = reach * reach // 9
            period = viewer[PERIODS + (0 if square <= near else 1 if square <= 4 * near else 2)]
            send = not known or tick - last[before, picture.AS_OF] >= period
            if viewer[BUDGET]:
                step = (2 * (reach + viewer[MARGIN]) ** 2 >> _DISTANCE_BITS) + 1
                importance = MAX_PRIORITY + 1 - layout[table, PRIORITY]
                rank = importance << _DISTANCE_BITS | square // step
        picks[count, _ROW], picks[count, _TABLE], picks[count, _CLEARANCE] = row, table, allowed
        picks[count, _LAST] = before if known else NONE
        picks[count, _SEND], picks[count, _RANK] = send, rank
        count += 1
    return count


def ration(rows, layout, viewer, last, picks, keys):
    """Hold back what the budget cannot pay for: half goes by rank, and the rest goes round."""
    total = wanting = 0
    for place in range(len(picks)):
        picks[place, _COST] = 0
        if picks[place, _RANK] == NONE or not picks[place, _SEND]:
            continue
        row, table, before = picks[place, _ROW], picks[place, _TABLE], picks[place, _LAST]
        cost = varint_size(rows[row, scene.ID]) if before == NONE else 0
        for column in range(layout[table, WIDTH]):
            shown = layout[table, COLUMN_AUDIENCES + column] <= picks[place, _CLEARANCE]
            value, cell = rows[row, scene.VALUES + column] * shown, picture.VALUES + 2 * column
            if before == NONE:
                cost += varint_size(zigzag(value))
            elif value != last[before, cell] + last[before, cell + 1]:
                cost += 1 + varint_size(zigzag(value - last[before, cell] - last[before, cell + 1]))
        if cost:
            picks[place, _COST] = cost
            keys[wanting] = picks[place, _RANK] << _PLACE_BITS | place
            total, wanting = total + cost, wanting + 1
    left = viewer[BUDGET]
    if total <= left:
        return

    keys[:wanting].sort()
    for order in range(wanting):
        picks[keys[order] % (1 << _PLACE_BITS), _SEND] = False
    for order in range(wanting):
        place = keys[order] % (1 << _PLACE_BITS)
        if left - picks[place, _COST] < viewer[BUDGET] // 2:
            break
        picks[place, _SEND], left = True, left - picks[place, _COST]

    first = 0
    while first < len(picks) and (
        (picks[first, _TABLE], rows[picks[first, _ROW], scene.ID])
        <= (viewer[CURSOR_TABLE], viewer[CURSOR_ID])
    ):
        first += 1
    served = False
    for turn in range(len(picks)):
        place = (first + turn) % len(picks)
        if picks[place, _COST] and not picks[place, _SEND]:
            # One row always goes, or a row dearer than the whole budget would stop the rotation.
            if served and picks[place, _COST] > left:
                break
            picks[place, _SEND], left, served = True, left - picks[place, _COST], True
            viewer[CURSOR_TABLE] = picks[place, _TABLE]
            viewer[CURSOR_ID] = rows[picks[place, _ROW], scene.ID]


def compose(rows, layout, picks, last, tick, new, starts):
    """Write the picture: fresh values for rows that are sent, and the old ones for rows held."""
    count = 0
    for table in range(len(starts)):
        starts[table] = 0
    for place in range(len(picks)):
        row, table, before = picks[place, _ROW], picks[place, _TABLE], picks[place, _LAST]
        if picks[place, _SEND]:
            new[count, picture.ID], new[count, picture.AS_OF] = rows[row, scene.ID], tick
            allowed = picks[place, _CLEARANCE]
            for column in range(layout[table, WIDTH]):
                shown = layout[table, COLUMN_AUDIENCES + column] <= allowed
                new[count, picture.VALUES + 2 * column] = rows[row, scene.VALUES + column] * shown
                new[count, picture.VALUES + 2 * column + 1] = 0
        elif before != NONE:
            for cell in range(picture.VALUES + 2 * layout[table, WIDTH]):
                new[count, cell] = last[before, cell]
            # What has become private to someone else goes at once, budget or not.
            for column in range(layout[table, WIDTH]):
                hidden = layout[table, COLUMN_AUDIENCES + column] > picks[place, _CLEARANCE]
                if hidden and new[count, picture.VALUES + 2 * column]:
                    new[count, picture.VALUES + 2 * column] = 0
                    new[count, picture.AS_OF] = tick
        else:
            continue
        count += 1
        starts[table + 1] = count
    for table in range(1, len(starts)):
        starts[table] = max(starts[table], starts[table - 1])
