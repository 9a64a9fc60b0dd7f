"""The assignment problem, by the Hungarian method. SciPy has it, but is too large to depend on."""

from collections.abc import Mapping

import numpy as np


def best_pairs(gains: Mapping[tuple[str, str], float]) -> list[tuple[str, str]]:
    """Choose keys with no first or second name twice, so that their gains have the largest sum."""
    rows, columns = (sorted({pair[side] for pair in gains}) for side in (0, 1))
    size = max(len(rows), len(columns))
    # The extra column is where the search for each new row's place begins.
    cost = np.zeros((size, size + 1))
    for (first, second), gain in gains.items():
        cost[rows.index(first), columns.index(second)] = -gain
    row_price, column_price = np.zeros(size), np.zeros(size + 1)
    holder = np.full(size + 1, -1)
    for row in range(size):
        column, holder[size] = size, row
        slack, came_from = np.full(size + 1, np.inf), np.full(size + 1, size)
        visited = np.zeros(size + 1, bool)
        while holder[column] >= 0:
            visited[column] = True
            reduced = cost[holder[column]] - row_price[holder[column]] - column_price
            better = ~visited & (reduced < slack)
            slack[better], came_from[better] = reduced[better], column
            column = int(np.argmin(np.where(visited, np.inf, slack)))
            step = slack[column]
            row_price[holder[visited]] += step
            column_price[visited] -= step
            slack[~visited] -= step
        while column != size:
            holder[column], column = holder[came_from[column]], came_from[column]
    held = zip(holder, columns, strict=False)
    return [(rows[row], name) for row, name in held if row < len(rows)]
