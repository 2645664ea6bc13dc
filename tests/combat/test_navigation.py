import heapq
from itertools import pairwise, product
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tickwright.combat.space import Body, Movement, Obstacle, is_free, movement_part
from tickwright.sim import ONE, Game, Input, Setup, World
from tickwright.sim.kernels import exact_arithmetic

CELL = 10 * ONE
SIDE = 14
seeds = st.integers(0, 1 << 32).map(Random)


class Keys(Input):
    pass


game = Game(name="maze", version=1, input=Keys, tables=[], systems=[movement_part(cell_size=CELL)])


def scene(obstacles):
    world = World(game, Setup(seats=1, roster=[]))
    for each in obstacles:
        world.spawn(each)
    return world, world.service(Movement)


def centre(cell):
    return cell[0] * CELL + CELL // 2, cell[1] * CELL + CELL // 2


def steps_from(cell, free):
    x, y = cell
    ways = [way for way in product((-1, 0, 1), repeat=2) if any(way)]
    return {
        (x + dx, y + dy): 14 if dx and dy else 10
        for dx, dy in ways
        if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= free
    }


def dijkstra(start, free):
    costs, waiting = {}, [(0, start)]
    while waiting:
        cost, cell = heapq.heappop(waiting)
        if cell not in costs:
            costs[cell] = cost
            for beside, step in steps_from(cell, free).items():
                heapq.heappush(waiting, (cost + step, beside))
    return costs


@given(seeds, st.sampled_from([0.1, 0.3, 0.45]))
def test_a_star_is_as_short_as_dijkstra(random, density):
    inside = list(product(range(SIDE), repeat=2))
    free = {cell for cell in inside if random.random() > density}
    solid = sorted(set(product(range(-1, SIDE + 1), repeat=2)) - free)
    _, movement = scene(Obstacle.box(*centre(cell), CELL, CELL) for cell in solid)
    start = random.choice(sorted(free))
    costs = dijkstra(start, free)
    for goal in random.sample([cell for cell in inside if cell != start], 6):
        points, complete = movement.find_path(*centre(start), *centre(goal), smooth=False)
        cells = [start, *((x // CELL, y // CELL) for x, y in points)]
        spent = sum(steps_from(a, free)[b] for a, b in pairwise(cells) if a != b)
        assert complete == (goal in costs) and spent == costs[cells[-1]]
        misses = {cell: (cell[0] - goal[0]) ** 2 + (cell[1] - goal[1]) ** 2 for cell in costs}
        assert misses[cells[-1]] == min(misses.values())


@given(seeds, st.booleans())
def test_a_body_gets_to_the_end_of_the_path_it_is_given(random, smooth):
    def number(low, high):
        return random.randint(low * ONE, high * ONE)

    boxes = [[number(-99, 99), number(-99, 99), number(0, 90), number(0, 9)] for _ in range(9)]
    circles = [Obstacle.circle(number(-99, 99), number(-99, 99), number(1, 15)) for _ in range(5)]
    world, movement = scene([*(Obstacle.box(*each, number(0, 1)) for each in boxes), *circles])
    body = world.spawn(Body(radius=number(0, 12), speed=150 * ONE))
    assert movement.teleport(body, number(-150, 150), number(-150, 150))
    goal = number(-150, 150), number(-150, 150)
    route = movement.find_path(body.x, body.y, *goal, radius=body.radius, smooth=smooth)
    assert movement.go_to(body, *goal, smooth=smooth) == route.complete
    for _ in range(300):
        world.step()
        if body.arrived:
            break
    assert body.arrived and is_free(body.x, body.y, body.radius, 1, world[Obstacle])
    assert route.points[-1] == goal or not route.complete
    assert abs(complex(body.x, body.y) - complex(*route.points[-1])) <= body.radius + 5 * ONE


def test_paths_follow_changes_to_the_obstacles_and_heed_layers():
    world, movement = scene([Obstacle.box(0, 0, ONE, 200 * ONE)])
    trip, straight = (-50 * ONE, 0, 50 * ONE, 0), [(50 * ONE, 0)]
    before, short = world.snapshot(), movement.find_path(*trip)
    assert short.complete and 2 <= len(short.points) <= 3
    assert movement.find_path(*trip, mask=2).points == straight
    world[Obstacle][0].half_height *= 2
    assert max(abs(y) for _, y in movement.find_path(*trip).points) > 200 * ONE
    world.restore(before)
    with exact_arithmetic():
        assert movement.find_path(*trip) == short
    world.despawn(world[Obstacle][0])
    assert movement.find_path(*trip).points == straight
    assert movement.find_path(*trip, smooth=False).points[-1:] == straight


def test_a_wide_body_goes_round_a_gap_that_a_narrow_one_takes():
    _, movement = scene(Obstacle.box(0, side * 60 * ONE, ONE, 100 * ONE) for side in (-1, 1))
    trip = -50 * ONE, 30 * ONE, 50 * ONE, 30 * ONE
    narrow, wide = (movement.find_path(*trip, radius=each * ONE).points for each in (4, 11))
    assert max(y for _, y in narrow) == 30 * ONE and max(y for _, y in wide) > 120 * ONE
