"""The lasso on a few explicit columns, solved to rounding however ill-conditioned they are.

A fast method guesses the support. An active-set method then makes the guess exact. Both work on
½|b − ax|² + Σ weights·abs(x), where the columns of `a` have length 1.
"""

import contextlib

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import blas, lapack

from heatbvm._checks import Array
from heatbvm.besov.problem import ROUNDING

FEW_COLUMNS = 24  # up to here, a fresh guess costs less than judging the start
MOST_FOR_NNLS = 128  # beyond this many columns, the interior-point method guesses faster
RIDGE = 1e-13  # set under the columns, it sends a dependent set sliding until one drops out
MOST_RETURNS = 3  # a coefficient that enters this often for no gain is driven by rounding


def solve(rows: Array, b: Array, start: Array, precision: float) -> tuple[Array, Array]:
    """The minimiser of ½|b − x @ rows|² + Σ|x|, and its residual, free of cancellation.

    A guess stands if it meets the optimality conditions to `precision`.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    useful = lengths * np.sqrt(b @ b) > 1  # no residual is longer than b, so the rest stay at zero
    if not useful.all():
        x, residual = np.zeros_like(start), b
        if useful.any():
            x[useful], residual = solve(rows[useful], b, start[useful], precision)
        return x, residual
    weights = 1 / lengths
    a, x = rows.T * weights, start / weights
    if x.size <= FEW_COLUMNS or _far_off(_errors(a, b - a @ x, weights, x)):
        x = _guess(a, b, weights)
    residual = b - a @ x
    if _errors(a, residual, weights, x).max() > precision:
        x, residual = _descend(a, b, weights, x)
    return x * weights, residual


def _errors(a: Array, residual: Array, weights: Array, x: Array) -> Array:
    """How far each coefficient is from its optimality condition; at most 0 if it is met."""
    return np.abs(residual @ a / weights - np.sign(x)) - (x == 0)


def _far_off(errors: Array) -> bool:
    """Whether over 1% of the coefficients are 1% off: too many to mend one at a time."""
    return bool(np.count_nonzero(errors > 0.01) > 2 + errors.size // 100)


def _guess(a: Array, b: Array, weights: Array) -> Array:
    """Nearly the minimiser. Only aᵀa = rootᵀ·root and aᵀb matter to it."""
    count = weights.size
    root = np.triu(lapack.dgeqrf(a, lwork=64 * count)[0][:count])
    if count <= MOST_FOR_NNLS:
        # The dual problem projects b on a polyhedron, which is non-negative least squares.
        size = np.sqrt(b @ b)
        both = np.vstack([root, b @ a / size])
        both = np.hstack([both, -both])
        both[-1] -= np.append(weights, weights) / size
        with contextlib.suppress(RuntimeError):  # it ran out of steps
            parts, _ = optimize.nnls(both, np.eye(1, len(both), len(root))[0])
            return size * (parts[:count] - parts[count:]) / max(1 - both[-1] @ parts, 0.5)
    return _interior_point(a, b, weights, np.pad(root, [(0, count - len(root)), (0, 0)]))


def _interior_point(a: Array, b: Array, weights: Array, root: Array) -> Array:
    """Mehrotra's method, whose number of steps does not grow with the conditioning.

    It writes x = parts[0] − parts[1], with slacks = weights ∓ aᵀ·residual. Both stay positive
    while their products are driven to zero.
    """
    gram, signs, residual = root.T @ root, np.array([[1.0], [-1.0]]), b.copy()
    parts = np.tile(np.abs(b @ a * weights).max() / weights, (2, 1))
    slacks = np.tile(weights * max(1, np.abs(b @ a / weights).max()), (2, 1))
    for _ in range(100):
        mean, penalty = np.mean(parts * slacks), np.mean(parts * weights)
        if mean < 1e-10 * penalty or penalty < 1e-100:
            break
        infeasible = weights - signs * (residual @ a) - slacks
        ratios = parts / slacks
        stiffness = 1 / ratios.sum(axis=0)
        factor, failed = lapack.dpotrf((gram + np.diag(stiffness)).T, overwrite_a=True)
        if failed or factor.diagonal().min() < 1e-5:  # too singular to square: take a slower QR
            factor = lapack.dtpqrt(len(root), min(32, len(root)), root, np.diag(stiffness**0.5))[0]
        target = np.zeros_like(parts)
        for _predict_then_correct in range(2):
            free = target / slacks - parts - ratios * infeasible
            move = lapack.dpotrs(factor, stiffness * (free[0] - free[1]))[0]
            pushed = signs * stiffness * (free[0] - free[1] - move)
            d_parts, d_slacks = free - ratios * pushed, infeasible + pushed
            # Go 99% of the way to the nearest boundary, or else the whole step.
            step = 0.99 / max(0.99, np.max(-d_parts / parts), np.max(-d_slacks / slacks))
            ahead = parts + step * d_parts, slacks + step * d_slacks
            target = mean * (np.mean(ahead[0] * ahead[1]) / mean) ** 3 - d_parts * d_slacks
        parts, slacks = ahead
        residual -= step * (a @ move)
    # Of each pair one has all but vanished. If it is the slack, the coefficient is in the support.
    active = slacks.min(axis=0) / weights < parts.max(axis=0) * weights / penalty
    return np.where(active, parts[0] - parts[1], 0.0)


def _descend(a: Array, b: Array, weights: Array, x: Array) -> tuple[Array, Array]:
    """Minimise on the face that the signs define, add the worst violator, and repeat."""
    face, entries, least = _Face(a, b, weights, x), np.zeros(x.size), np.inf
    while True:
        face.minimise()
        correlations, misfit = face.residual @ a, face.residual @ face.residual
        if (objective := float(misfit / 2 + weights @ np.abs(x))) < least * (1 - ROUNDING):
            least, entries[:] = objective, 0
        rounding = 4e-16 * np.sqrt(misfit)  # of a correlation
        excess = (np.abs(correlations) - rounding) / weights
        excess[(face.signs != 0) | (entries >= MOST_RETURNS)] = 0
        new = int(excess.argmax())
        if excess[new] <= 1 + ROUNDING / 10:
            return x, face.residual
        face.add(new, np.sign(correlations[new]))
        entries[new] += 1


class _Face:
    """The coefficients that may be non-zero, their signs, and a QR factorisation of their columns.

    It moves `x` in place.
    """

    def __init__(self, a: Array, b: Array, weights: Array, x: Array) -> None:
        self.a, self.weights, self.x = a, weights, x
        self.residual, self.signs, self.members = b - a @ x, np.sign(x), np.flatnonzero(x)
        self.ridged = np.vstack([a, RIDGE * np.eye(x.size)])
        self.q, self.r = linalg.qr(self.ridged[:, self.members], mode="economic")

    def minimise(self) -> None:
        """Newton steps until two in a row are whole: the second removes the first's rounding."""
        whole = 0
        while whole < 2 and self.members.size:
            x, signs = self.x[self.members], self.signs[self.members]
            downhill = (self.residual @ self.a - self.weights * self.signs)[self.members]
            half = blas.dtrsv(self.r, downhill, trans=1)
            move = blas.dtrsv(self.r, half)
            crossing = np.flatnonzero(signs * (x + move) < 0)
            reach = -x[crossing] / move[crossing]
            step = reach.min(initial=1.0)  # stop where a coefficient first reaches zero
            self.x[self.members] = signs * np.maximum(signs * (x + step * move), 0)
            self.residual -= step * (self.q[: len(self.a)] @ half)
            whole = 0 if crossing.size else whole + 1
            if crossing.size:
                self._drop(crossing[reach.argmin()])

    def add(self, index: int, sign: float) -> None:
        column, place = self.ridged[:, index], self.members.size
        self.q, self.r = linalg.qr_insert(self.q, self.r, column, place, "col", check_finite=False)
        self.signs[index], self.members = sign, np.append(self.members, index)

    def _drop(self, place: np.intp) -> None:
        self.q, self.r = linalg.qr_delete(self.q, self.r, place, 1, "col", check_finite=False)
        self.x[self.members[place]] = self.signs[self.members[place]] = 0
        self.members = np.delete(self.members, place)
