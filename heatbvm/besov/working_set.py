"""Exact solves of the lasso on a set of columns that grows by the coefficients that ask to join."""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from heatbvm._checks import Array
from heatbvm.besov import dense
from heatbvm.besov.problem import ROUNDING, Iterate, Lasso

# Columns are kept whole if they are this short, or hold this few numbers in all.
SHORT_COLUMN, FEW_NUMBERS = 4096, 2**22
BATCH = 16  # a round takes in this many columns, and half the support more
PATIENCE = 3  # rounds without progress, after which only rounding is left


def iterates(
    lasso: Lasso, point: Iterate, most: int, tol: float
) -> Generator[Iterate, None, Iterate | None]:
    """An iterate for each round. It returns the last if the set outgrows `most`, or else None."""
    columns = _Columns(lasso, most)
    support = np.flatnonzero(point.x)
    new = support[support >= columns.indices.size]
    if not columns.indices.size:  # otherwise, first see how far the cheap columns go
        new = np.append(new, _newcomers(point, new))
    least_objective, least_gap, idle = np.inf, np.inf, 0
    while idle < PATIENCE:
        if new.size:
            if columns.indices.size + new.size > most:
                return point
            columns.add(new)
        point = columns.minimise(point, tol)
        yield point
        objective, gap = point.objective(), point.gap()
        progress = objective < (1 - ROUNDING) * least_objective or gap < 0.9 * least_gap
        idle = 0 if progress else idle + 1
        least_objective, least_gap = min(objective, least_objective), min(gap, least_gap)
        new = _newcomers(point, columns.indices)
    return None


def _newcomers(point: Iterate, present: NDArray[np.intp]) -> NDArray[np.intp]:
    return _violators(point.correlations, present, BATCH + int(np.count_nonzero(point.x)) // 2)


def _violators(correlations: Array, skip: NDArray, most: int) -> NDArray[np.intp]:
    """Up to `most` of the coefficients that would lower the objective fastest by leaving 0."""
    size = np.abs(correlations)
    size[skip] = 0
    found = np.flatnonzero(size > 1 + ROUNDING)
    return found[np.argpartition(-size[found], most)[:most]] if found.size > most else found


class _Columns:
    """The columns of A met so far, as rows, or if they are too long to keep, their Gram matrix."""

    def __init__(self, lasso: Lasso, most: int) -> None:
        self.lasso = lasso
        short = lasso.points <= max(SHORT_COLUMN, FEW_NUMBERS // min(lasso.size, most))
        self.whole = lasso.dense or short
        self.rows = lasso.cheap_columns() if self.whole else np.empty((0, 0))
        self.indices = np.arange(len(self.rows))

    def add(self, new: NDArray[np.intp]) -> None:
        self.indices = np.append(self.indices, new)
        if self.whole:
            self.rows = np.vstack([self.rows, self.lasso.columns(new)])
            return
        self.rows = np.pad(self.rows, (0, new.size))
        for place in range(self.indices.size - new.size, self.indices.size):
            column = self.lasso.columns(self.indices[[place]])[0]
            self.rows[place] = self.rows[:, place] = self.lasso.adjoint(column)[self.indices]

    def minimise(self, point: Iterate, tol: float) -> Iterate:
        """The minimiser over these columns, from `point`, whose support they must hold."""
        start, correlations = point.x[self.indices], point.correlations[self.indices]
        if self.whole:
            x, residual = _solve(self.rows, self.lasso.b, start, correlations, tol)
        else:
            # A root of the Gram matrix stands in for the columns, with data that give the true
            # gradient at the start. So later rounds correct the ridge, and the rounding.
            ridge = ROUNDING * self.rows.diagonal() + 1e-200
            root = linalg.cholesky(self.rows + np.diag(ridge), lower=True)
            before = linalg.solve_triangular(root, correlations, lower=True)
            x, after = _solve(root, before + start @ root, start, correlations, tol)
            move = linalg.solve_triangular(root.T, before - after)  # x − start, with more digits
            residual = point.dual - self.lasso.apply(self._spread(move))
        return Iterate(self._spread(x), residual, self.lasso.adjoint(residual))

    def _spread(self, values: Array) -> Array:
        x = np.zeros(self.lasso.size)
        x[self.indices] = values
        return x


def _solve(
    rows: Array, b: Array, start: Array, correlations: Array, tol: float
) -> tuple[Array, Array]:
    """:func:`dense.solve` on all of `rows`, by way of the few that matter."""
    x, residual, chosen = start.copy(), b, start != 0
    # Taking in those that are only halfway to joining saves whole solves.
    new = _violators(2 * correlations, chosen, 2 * BATCH + chosen.sum())
    while new.size or chosen.any():
        chosen[new] = True
        x[chosen], residual = dense.solve(rows[chosen], b, x[chosen], tol / 100)
        new = _violators(rows @ residual, chosen, 2 * BATCH + chosen.sum())
        if not new.size:
            break
    return x, residual
