"""The two spatial trees. They share a layout, and differ in where they split a node.

The docstrings of the public names are in trees.pyi.
"""

from libc.stdint cimport int64_t

from tickwright.sim.arguments cimport cells_in, zeros
from tickwright.sim.fixed cimport floor_divide
from tickwright.sim.spatial cimport (
    HEADER_CELLS,
    NODE_CELLS,
    TREE,
    Header,
    Node,
    Point,
    Source,
    SpatialIndex,
    point_of,
    points_of,
)


cdef enum:
    LEAF_POINTS = 8


# Chooses where to split a node. Points below the result's x, or its y, go on the low side.
ctypedef Point (*Splitter)(Node* root, Node* node, Point* points) noexcept


cdef class Bvh(SpatialIndex):
    def __init__(self):
        pass  # It is here for its signature.

    cdef int build(self, Source source) except -1:
        return build_tree(self, source, split_at_mean)


cdef class Quadtree(SpatialIndex):
    def __init__(self):
        pass  # It is here for its signature.

    cdef int build(self, Source source) except -1:
        return build_tree(self, source, split_in_quarters)


cdef int build_tree(SpatialIndex index, Source source, Splitter choose_split) except -1:
    cdef Py_ssize_t count = source.count, row
    # Points are sorted into runs, and each run becomes a node. For a run that has yet to become
    # one, `ends[first point]` is where the run ends.
    scratch = zeros(count + 1)
    cdef int64_t* ends = cells_in(scratch)
    cdef Header* tree = index.reserve(2 * count * NODE_CELLS, count)
    cdef Node* nodes = <Node*>(<int64_t*>tree + HEADER_CELLS)
    cdef Point* points = points_of(tree)
    cdef Node* node
    cdef int64_t first = 0, node_count = 0, number
    for row in range(count):
        points[row] = point_of(source, row)
    ends[0] = count
    while first < count:
        node = nodes + node_count
        node_count += 1
        node[0] = node_around(points, first, ends[first])
        if is_leaf(node) or not split(node, points, choose_split(nodes, node, points), ends):
            first = node.end

    # A node's `skip` is the first node after its subtree, which starts at the point where the node
    # ends. Going backwards, `ends` is reused for the outermost node that starts at each point.
    ends[count] = node_count
    for number in range(node_count - 1, -1, -1):
        nodes[number].skip = ends[nodes[number].end]
        ends[nodes[number].first] = number
    tree.shape = TREE
    tree.steps = node_count
    return 0


cdef Node node_around(Point* points, int64_t first, int64_t end) noexcept:
    cdef Point point = points[first]
    cdef Node node = Node(point.x, point.y, point.x, point.y, first, end, 0)
    for point in points[first:end]:
        node.low_x = min(node.low_x, point.x)
        node.low_y = min(node.low_y, point.y)
        node.high_x = max(node.high_x, point.x)
        node.high_y = max(node.high_y, point.y)
    return node


cdef inline bint is_leaf(Node* node) noexcept:
    cdef bint one_spot = node.low_x == node.high_x and node.low_y == node.high_y
    return one_spot or node.end - node.first <= LEAF_POINTS


cdef bint split(Node* node, Point* points, Point at, int64_t* ends) noexcept:
    """Sort a node's points into up to four runs, and say whether that made more than one.

    It makes only one if coordinates are so large that choosing `at` overflowed.
    """
    cdef int64_t lower = partition(points, node.first, node.end, False, at.y)
    cdef int64_t upper_right = partition(points, node.first, lower, True, at.x)
    cdef int64_t lower_right = partition(points, lower, node.end, True, at.x)
    cdef int64_t[4] stops = [upper_right, lower, lower_right, node.end]
    cdef int64_t start = node.first, stop
    for stop in stops:
        if stop > start:
            ends[start] = stop
            start = stop
    return ends[node.first] != node.end


cdef int64_t partition(Point* points, int64_t first, int64_t end, bint by_x, int64_t at) noexcept:
    """Move the points below `at` to the front of a run; return where the others start."""
    cdef int64_t front = first, place
    for place in range(first, end):
        if (points[place].x if by_x else points[place].y) < at:
            points[place], points[front] = points[front], points[place]
            front += 1
    return front


cdef Point split_at_mean(Node* root, Node* node, Point* points) noexcept:
    cdef int64_t sum_x = 0, sum_y = 0, count = node.end - node.first
    cdef Point point
    for point in points[node.first:node.end]:
        sum_x += point.x
        sum_y += point.y
    if node.high_x - node.low_x >= node.high_y - node.low_y:
        return Point(0, floor_divide(sum_x, count) + 1, node.low_y)
    return Point(0, node.low_x, floor_divide(sum_y, count) + 1)


cdef Point split_in_quarters(Node* root, Node* node, Point* points) noexcept:
    """The centre of the smallest square of the quadtree that holds all the node's points."""
    cdef int64_t right = node.high_x - root.low_x, bottom = node.high_y - root.low_y
    cdef int64_t left = node.low_x - root.low_x, top = node.low_y - root.low_y
    cdef int64_t differing = (left ^ right) | (top ^ bottom)
    cdef int64_t half = 1
    while differing // half > 1:
        half *= 2
    return Point(0, root.low_x + (right & -half | half), root.low_y + (bottom & -half | half))
