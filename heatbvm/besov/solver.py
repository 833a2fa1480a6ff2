"""The lasso at any size: exact solves on a working set, and gradient steps for large supports."""

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from heatbvm._checks import Array
from heatbvm.besov import dense
from heatbvm.besov.problem import Lasso, relative_gap

MOST_SUPPORT = 4096  # for exact solves, whose memory grows as the square of it
MOST_COLUMNS = 6000


class Iterate(NamedTuple):
    """A point, an estimate of its residual that serves as the dual point, and Aᵀ times that."""

    x: Array
    dual: Array
    correlations: Array

    def gap(self) -> float:
        return relative_gap(self.x, self.dual, self.dual, self.correlations)


def solve(lasso: Lasso, start: Array | None, tol: float, max_iter: int) -> tuple[Iterate, int]:
    """The first iterate within `tol`, or else the best one, and the number of steps taken."""
    x, residual = np.zeros(lasso.size), lasso.b
    if start is not None:
        warm = lasso.unknowns(start)
        misses = lasso.b - lasso.apply(warm)
        if misses @ misses / 2 + np.abs(warm).sum() < lasso.b @ lasso.b / 2:
            x, residual = warm, misses
    best = Iterate(x, residual, lasso.adjoint(residual))
    least, steps, points = best.gap(), 0, _iterates(lasso, best, tol)
    if (pull := np.abs(best.correlations).max()) > 1e100:
        raise ValueError(f"rate is {pull:.0e} times too small to matter; see critical_rate")
    if pull > 1 + 1e-12 and not x.any():
        least = 1.0  # just below the critical rate, zero is within tol but is not the answer
    # The margin is for whoever recomputes the gap, with other rounding errors.
    while least > tol / 2 and steps < max_iter and (point := next(points, None)):
        steps += 1
        if (gap := point.gap()) <= least or least > 0.5:
            best, least = point, gap
    return best, steps


def _iterates(lasso: Lasso, point: Iterate, tol: float) -> Iterator[Iterate]:
    """Exact solves suit small supports and gradient steps good conditioning. We know neither in
    advance, so each method gets about as much work as the other has used in vain."""
    exact: Iterate | None = point
    if min(lasso.points, lasso.size) <= 512:
        exact = yield from _working_set(lasso, point, MOST_COLUMNS, tol)
    elif lasso.points <= MOST_SUPPORT:
        exact = yield from _working_set(lasso, point, 256, tol)
    if exact is None:
        return
    outgrown = False
    for steps, point in enumerate(_accelerated(lasso, exact)):
        yield point
        support = min(np.count_nonzero(point.x), lasso.points)
        if outgrown or not (support <= min(steps, MOST_SUPPORT) or steps in (128, 512, 2048, 8192)):
            continue
        if point.gap() < tol ** (2 / 3) and steps < 2 * support:  # nearly there
            continue
        most = min(2 * steps if steps < 1000 else steps, MOST_COLUMNS)
        if support <= min(steps, MOST_SUPPORT):  # the gradient steps have found the support
            exact, most = point._replace(x=point.x.copy()), MOST_COLUMNS
            exact.x[np.argsort(np.abs(point.x))[: lasso.size - support]] = 0
        exact = yield from _working_set(lasso, exact, most, tol)
        if exact is None:
            return
        outgrown = most == MOST_COLUMNS


class _Columns:
    """The columns of A met so far, or, if they are too long to keep, their inner products."""

    def __init__(self, lasso: Lasso, most: int) -> None:
        self.lasso = lasso
        short = lasso.points <= max(MOST_SUPPORT, 2**22 // min(lasso.size, most))
        self.explicit = lasso.dense or short
        self.rows = lasso.cheap_columns() if self.explicit else np.empty((0, 0))
        self.indices = np.arange(len(self.rows))

    def add(self, new: NDArray[np.intp]) -> None:
        self.indices = np.append(self.indices, new)
        if self.explicit:
            self.rows = np.vstack([self.rows, self.lasso.columns(new)])
            return
        self.rows = np.pad(self.rows, (0, new.size))
        for place in range(self.indices.size - new.size, self.indices.size):
            column = self.lasso.columns(self.indices[[place]])[0]
            self.rows[place] = self.rows[:, place] = self.lasso.adjoint(column)[self.indices]

    def minimise(self, point: Iterate, tol: float) -> Iterate:
        """The minimiser over all these columns, by way of the few that matter."""
        if self.explicit:
            rows, b = self.rows, self.lasso.b
        else:  # a square root of the inner products, with data that give the true gradient
            ridge = 1e-12 * self.rows.diagonal() + 1e-200
            rows = linalg.cholesky(self.rows + np.diag(ridge), lower=True)
            before = linalg.solve_triangular(rows, point.correlations[self.indices], lower=True)
            b = before + point.x[self.indices] @ rows
        known, correlations = point.x[self.indices], point.correlations[self.indices]
        chosen = known != 0
        # Runners-up save whole solves when those are dear.
        level = 1 if chosen.sum() < 50 else 0.5
        chosen[_violators(correlations / level, chosen, 32 + chosen.sum())] = True
        residual = b
        while chosen.any():
            known[chosen], residual = dense.solve(rows[chosen], b, known[chosen], tol / 100)
            worst = _violators(rows @ residual, chosen, 32 + chosen.sum())
            if worst.size == 0:
                break
            chosen[worst] = True
        x = np.zeros(self.lasso.size)
        x[self.indices] = known
        if not self.explicit:  # x − point.x again, but with the digits that x cannot hold
            move = np.zeros(self.lasso.size)
            move[self.indices] = linalg.solve_triangular(rows.T, before - residual)
            residual = point.dual - self.lasso.apply(move)
        return Iterate(x, residual, self.lasso.adjoint(residual))


def _violators(correlations: Array, skip: NDArray, most: int) -> NDArray[np.intp]:
    """Up to `most` coefficients, the worst first, that would lower the objective by leaving 0."""
    size = np.abs(correlations)
    size[skip] = 0
    found = np.flatnonzero(size > 1 + 1e-12)
    return found[np.argpartition(-size[found], most)[:most]] if found.size > most else found


def _working_set(
    lasso: Lasso, point: Iterate, most: int, tol: float
) -> Generator[Iterate, None, Iterate | None]:
    """Grow a set of columns by the violators. Return the last point if it outgrows `most`."""
    columns = _Columns(lasso, most)
    missing = columns.indices.size + np.flatnonzero(point.x[columns.indices.size :])
    batch = 20 if lasso.size <= 4096 else 12  # a round costs more cheap columns than dear ones
    records, idle = np.full(2, np.inf), 0
    while idle < 3:  # after that, rounding rules
        count = batch + int(np.count_nonzero(point.x)) // 2
        new = _violators(point.correlations, np.append(columns.indices, missing), count)
        if columns.indices.size and records[0] == np.inf:
            new = new[:0]  # first see how far the cheap columns go
        new, missing = np.append(missing, new), missing[:0]
        if new.size:
            if columns.indices.size + new.size > most:
                return point
            columns.add(new)
        point = columns.minimise(point, tol)
        yield point
        scores = np.array([point.dual @ point.dual / 2 + np.abs(point.x).sum(), point.gap()])
        idle = 0 if (scores < records * [1 - 1e-13, 0.9]).any() else idle + 1
        records = np.minimum(scores, records)
    return None


def _accelerated(lasso: Lasso, point: Iterate) -> Iterator[Iterate]:
    """FISTA with a diagonal preconditioner, a step that tunes itself, and restarts."""
    diagonal = _column_energies(lasso)
    previous, age, curvature = point, 0, 1.0
    while True:
        momentum = age / (age + 3)
        x, residual, gradient = (
            new + momentum * (new - old) for new, old in zip(point, previous, strict=True)
        )
        while True:
            step = 1 / (curvature * diagonal)
            moved = x + step * gradient
            moved -= np.clip(moved, -step, step)
            dual = lasso.b - lasso.apply(moved)
            pull, change = diagonal * (moved - x), dual - residual
            needed = float(change @ change) / max(float(pull @ (moved - x)), 1e-300)
            if needed <= curvature * 1.001 or change @ change < 1e-30 * lasso.points:
                break
            curvature = 1.2 * needed
        age = 0 if pull @ (moved - point.x) < 0 else age + 1
        curvature *= 0.97
        previous, point = point, Iterate(moved, dual, lasso.adjoint(dual))
        yield point


def _column_energies(lasso: Lasso, probes: int = 8) -> Array:
    """Roughly the squared lengths of A's columns: their band's mean, unless far from it."""
    rng = np.random.default_rng(0)
    noises = (rng.standard_normal(lasso.points) for _ in range(probes))
    energies = np.mean([(lasso.adjoint(z) / lasso.gains) ** 2 for z in noises], axis=0)
    sizes = lasso.wavelets.band_sizes()
    means = np.add.reduceat(energies, np.cumsum([0, *sizes[:-1]])) / sizes
    energies = np.clip(np.repeat(means, sizes), energies / 4, energies * 16)
    return np.maximum(energies, 1e-30 * energies.max()) * lasso.gains**2
