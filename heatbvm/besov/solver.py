"""The lasso at any size, by two methods in turn.

Exact solves on a working set suit small supports, however ill-conditioned. Gradient steps suit
large supports. Neither is known in advance, so the exact method is tried now and then, each time
with about as much work as the gradient steps have used in vain.
"""

from collections.abc import Iterator

import numpy as np

from heatbvm._checks import Array
from heatbvm.besov import gradient, working_set
from heatbvm.besov.problem import ROUNDING, Iterate, Lasso

MOST_COLUMNS = 6000  # of a working set, whose memory grows as the square of this
SMALL_RANK = 512  # up to this many observations or unknowns, the exact method always wins
FIRST_COLUMNS = 256  # otherwise it gets this many before any gradient step, if they are short
TRIALS = [2**k for k in range(7, 15)]  # the gradient steps after which it is tried again


def solve(lasso: Lasso, start: Array | None, tol: float, max_iter: int) -> tuple[Iterate, int]:
    """The first iterate within `tol`, or else the best one, and the number of steps taken."""
    best = _first(lasso, start)
    least, steps, points = best.gap(), 0, _iterates(lasso, best, tol)
    if (pull := np.abs(best.correlations).max()) > 1e100:
        raise ValueError(f"rate is {pull:.0e} times too small to matter; see critical_rate")
    if pull > 1 + ROUNDING and not best.x.any():
        least = 1.0  # just below the critical rate, zero is within tol but is not the answer
    # The margin is for whoever recomputes the gap, with other rounding errors.
    while least > tol / 2 and steps < max_iter and (point := next(points, None)):
        steps, gap = steps + 1, point.gap()
        # Gaps near 1 say little, so there the objective decides.
        if gap <= least or (least > 0.5 and point.objective() < best.objective()):
            best, least = point, gap
    return best, steps


def _first(lasso: Lasso, start: Array | None) -> Iterate:
    """The coefficients `start`, if they are better than zero."""
    zero = Iterate(np.zeros(lasso.size), lasso.b, lasso.adjoint(lasso.b))
    if start is None:
        return zero
    return min(zero, lasso.at(lasso.unknowns(start)), key=Iterate.objective)


def _iterates(lasso: Lasso, start: Iterate, tol: float) -> Iterator[Iterate]:
    exact: Iterate | None = start
    if min(lasso.points, lasso.size) <= SMALL_RANK:
        exact = yield from working_set.iterates(lasso, start, MOST_COLUMNS, tol)
    elif lasso.points <= working_set.SHORT_COLUMN:
        exact = yield from working_set.iterates(lasso, start, FIRST_COLUMNS, tol)
    if exact is None:
        return
    gap = 1.0
    for steps, point in enumerate(gradient.iterates(lasso, exact)):
        yield point
        if steps not in TRIALS:
            continue
        earlier, gap = gap, point.gap()
        if gap < earlier / 100:  # the gradient steps are doing well
            continue
        support = min(int(np.count_nonzero(point.x)), lasso.points)
        if support <= (MOST_COLUMNS if steps == TRIALS[-1] else _affordable(lasso, steps)):
            x = point.x.copy()  # they have narrowed the field, so finish from there
            x[np.argsort(np.abs(x))[: lasso.size - support]] = 0
            exact, most = lasso.at(x), MOST_COLUMNS
        elif gap > 0.5:  # they are lost, and the true support may be far smaller than theirs
            most = _affordable(lasso, steps) // 2
        else:
            continue
        exact = yield from working_set.iterates(lasso, exact, most, tol)
        if exact is None:
            return


def _affordable(lasso: Lasso, steps: int) -> int:
    """How many columns the exact method can take for about the work of these gradient steps.

    Forming a column costs a step. A solve on k of them was measured at k³ ns, and a step at
    100 µs, plus 50 ns an unknown, plus 1 ns an entry of a dense matrix.
    """
    step = 100_000 + lasso.size * (50 + lasso.dense * lasso.points)
    return min(steps, int((steps * step) ** (1 / 3)), MOST_COLUMNS)
