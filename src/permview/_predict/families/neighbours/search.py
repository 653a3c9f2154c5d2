"""The kernel that finds each new row's nearest training rows, called points here.

A point's distance in the columns that stay is its floor: no donor can bring it nearer. The points
with the lowest floors are put on a shortlist, in order, which all donors of the row share. Each
new row reads the list until the floors pass its k-th distance. If they never do, it reads all.
"""

from typing import NamedTuple

import numpy as np

from permview._base.types import Floats, Indices
from permview._predict.families.neighbours.vote import Voters, vote
from permview._predict.families.tiled.tiles import Tile
from permview._predict.jit.compiler import kernel, step

_LEAST_CHUNK, _MOST_CHUNK = 16, 64
_BUCKETS = 128
_SAMPLED = 12
"""How many of a sample of the floors lie under the cut for the shortlist."""


class Space(NamedTuple):
    points: Floats
    """Columns x points."""
    squared: bool
    """Whether a distance is a sum of squares, and not of sizes. No root is taken to compare."""
    error: float
    """Of a distance, here or in the model, relative to the norms involved."""
    offset: float
    """What the model's norms have more, as it does not centre the columns."""
    list_size: int
    """About how many points go on a shortlist."""


@kernel
def search(space: Space, voters: Voters, values: Floats, tile: Tile, margins: Floats) -> None:
    """Add each new row's prediction to `margins`, or NaN if the model must settle it."""
    points, squared, k = space.points, space.squared, voters.k
    width, n = points.shape
    everything, all_points, no_floors = np.arange(width), np.arange(n), np.full(n, -np.inf)
    # Distances start from those of a row of zeros, so that zeros in a row cost nothing.
    origins = np.zeros((len(tile.starts) + 1, n))
    for feature in range(len(tile.starts)):
        columns = tile.columns[tile.edges[feature] : tile.edges[feature + 1]]
        _add_origin(points, columns, squared, origins[feature])
    _add_origin(points, everything, squared, origins[-1])

    whole, base, floors, distances = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    listed, list_base, list_floors = np.empty(n, np.intp), np.empty(n), np.empty(n)
    list_points, best = np.empty_like(points), np.empty(k)
    found, found_at = np.empty(n + 1, np.intp), np.empty(n + 1)
    for at in range(len(tile.rows)):
        row = tile.rows[at]
        norm = _move(origins[-1], values, row, everything, points, squared, 1.0, n, whole)
        for feature in range(len(tile.starts)):
            first, last = tile.starts[feature, at], tile.starts[feature, at + 1]
            if first == last:
                continue
            columns = tile.columns[tile.edges[feature] : tile.edges[feature + 1]]
            _move(whole, values, row, columns, points, squared, -1.0, n, base)
            for point in range(n):
                floors[point] = base[point] - origins[feature, point]
            cut, size = _shortlist(floors, space.list_size, found, listed, list_floors)
            for place in range(size):
                list_base[place] = base[listed[place]]
            for column in columns:
                for place in range(size):
                    list_points[column, place] = points[column, listed[place]]

            for new_row in range(first, last):
                donor = tile.donors[new_row]
                added = _move(
                    list_base, values, donor, columns, list_points, squared, 1.0, size, distances
                )
                error = space.error * (norm + added + space.offset)
                stretch, bound = 1 + space.error, np.inf
                count, bound = _scan(
                    distances,
                    listed,
                    list_floors,
                    size,
                    bound,
                    stretch,
                    error,
                    best,
                    found,
                    found_at,
                )
                if bound + error >= cut and size < n:
                    _move(base, values, donor, columns, points, squared, 1.0, n, distances)
                    count, bound = _scan(
                        distances,
                        all_points,
                        no_floors,
                        n,
                        bound,
                        stretch,
                        error,
                        best,
                        found,
                        found_at,
                    )
                kth = best[k - 1]
                vote(voters, squared, found, found_at, count, kth, bound - kth, margins, new_row)


@step
def _add_origin(points: Floats, columns: Indices, squared: bool, out: Floats) -> None:
    for column in columns:
        for point in range(len(out)):
            out[point] += points[column, point] ** 2 if squared else abs(points[column, point])


@step
def _move(
    start: Floats,
    values: Floats,
    row: int,
    columns: Indices,
    points: Floats,
    squared: bool,
    sign: float,
    size: int,
    out: Floats,
) -> float:
    """The distances, once `columns` go from zero to their values in `row`, or back if `sign` is -1.

    It returns the norm of those values.
    """
    norm, is_started = 0.0, False
    for number in range(len(columns)):
        column = columns[number]
        value = values[row, column]
        norm += value**2 if squared else abs(value)
        if value and is_started:
            _add_column(out, value, points, column, squared, sign, size, out)
        elif value:
            _add_column(start, value, points, column, squared, sign, size, out)
            is_started = True
    for point in range(0 if is_started else size):
        out[point] = start[point]
    return norm


@step
def _add_column(
    start: Floats,
    value: float,
    points: Floats,
    column: int,
    squared: bool,
    sign: float,
    size: int,
    out: Floats,
) -> None:
    if squared:
        for point in range(size):
            out[point] = start[point] + sign * value * (value - 2 * points[column, point])
    else:
        for point in range(size):
            own = points[column, point]
            out[point] = start[point] + sign * (abs(value - own) - abs(own))


@kernel
def _shortlist(
    floors: Floats, wanted: int, scratch: Indices, listed: Indices, list_floors: Floats
) -> tuple[float, int]:
    """List about `wanted` points, roughly by floor. It returns the cut and how many are under it.

    `list_floors` gets the lowest floor from each place on.
    """
    lowest = np.full(_SAMPLED, np.inf)
    for point in range(0, len(floors), wanted // _SAMPLED):
        if floors[point] < lowest[-1]:
            _insert(lowest, floors[point])
    cut, size = lowest[-1] if lowest[-1] < np.inf else floors.max(), 0
    for point in range(len(floors)):
        scratch[np.uintp(size)] = point
        size += floors[point] <= cut

    scale, ends = (_BUCKETS - 1) / max(cut, 1e-100), np.zeros(_BUCKETS + 1, np.intp)
    for at in range(size):
        ends[_bucket(floors[scratch[at]] * scale) + 1] += 1
    for bucket in range(_BUCKETS):
        ends[bucket + 1] += ends[bucket]
    for at in range(size):
        bucket = _bucket(floors[scratch[at]] * scale)
        listed[ends[bucket]] = scratch[at]
        ends[bucket] += 1
    floor = cut
    for at in range(size - 1, -1, -1):
        list_floors[at] = floor = min(floor, floors[listed[at]])
    return cut, size


@step
def _bucket(position: float) -> int:
    """In bounds for any value, infinity and NaN included."""
    return int(min(position, _BUCKETS - 1)) if position > 0 else 0


@step
def _scan(
    distances: Floats,
    names: Indices,
    floors: Floats,
    size: int,
    bound: float,
    stretch: float,
    error: float,
    best: Floats,
    found: Indices,
    found_at: Floats,
) -> tuple[int, float]:
    """Put the least distances in `best`, and the points that may be among them in `found`.

    It returns how many those are, and the bound: the last of `best`, with room for rounding.
    """
    count, start = 0, 0
    for at in range(len(best)):
        best[at] = np.inf
    while start < size and floors[start] <= bound + error:
        stop = min(start + min(max(start, _LEAST_CHUNK), _MOST_CHUNK), size)
        chunk, n_near, start = range(np.uintp(start), np.uintp(stop)), 0, stop
        for at in chunk:
            n_near += distances[at] <= bound
        if not n_near:
            continue
        for at in chunk:
            found[np.uintp(count)] = at
            count += distances[at] <= bound
        for at in range(count - n_near, count):
            _insert(best, distances[found[at]])
        bound = min(bound, max(best[-1], 0.0) * stretch + error)
    kept = 0
    for at in range(count):
        place = found[at]
        found[kept], found_at[kept] = names[place], distances[place]
        kept += distances[place] <= bound
    return kept, bound


@step
def _insert(best: Floats, value: float) -> None:
    """Keep the least values, in order. No branch depends on them, as none could be predicted."""
    for at in range(len(best)):
        best[at], value = min(best[at], value), max(best[at], value)
