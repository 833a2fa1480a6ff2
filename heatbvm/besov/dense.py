"""The lasso on a few explicit columns, solved to rounding however ill-conditioned they are.

A fast method guesses the support. An active-set method then makes the guess exact.
"""

import contextlib

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import blas, lapack

from heatbvm._checks import Array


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
    if (
        x.size <= 24
        or np.count_nonzero(_errors(a, b - a @ x, weights, x) > 0.01) > 2 + x.size // 100
    ):
        x = _guess(a, b, weights)
    residual = b - a @ x
    if _errors(a, residual, weights, x).max() > precision:
        x, residual = _descend(a, b, weights, x)
    return x * weights, residual


def _errors(a: Array, residual: Array, weights: Array, x: Array) -> Array:
    """How far each coefficient is from its optimality condition; at most 0 if it is met."""
    return np.abs(residual @ a / weights - np.sign(x)) - (x == 0)


def _guess(a: Array, b: Array, weights: Array) -> Array:
    count = weights.size
    root = np.triu(lapack.dgeqrf(a, lwork=64 * count)[0][:count])
    if count <= 128:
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
    """Mehrotra's method on x = parts[0] − parts[1]. Its steps do not grow with the conditioning."""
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
            step = 0.99 / max(0.99, np.max(-d_parts / parts), np.max(-d_slacks / slacks))
            ahead = parts + step * d_parts, slacks + step * d_slacks
            target = mean * (np.mean(ahead[0] * ahead[1]) / mean) ** 3 - d_parts * d_slacks
        parts, slacks = ahead
        residual -= step * (a @ move)
    active = slacks.min(axis=0) / weights < parts.max(axis=0) * weights / penalty
    return np.where(active, parts[0] - parts[1], 0.0)


def _descend(a: Array, b: Array, weights: Array, x: Array) -> tuple[Array, Array]:
    """Newton steps on a face: drop a coefficient that reaches zero, add the worst violator."""
    points, count = a.shape
    # A faint ridge under the columns sends a dependent set sliding until one of them drops out.
    ridged = np.vstack([a, 1e-13 * np.eye(count)])
    residual, signs, entries = b - a @ x, np.sign(x), np.zeros(count)
    face, least = np.flatnonzero(x), np.inf
    q, r = linalg.qr(ridged[:, face], mode="economic", check_finite=False)
    while True:
        for _refinement in range(2 if face.size else 0):
            half = blas.dtrsv(r, (residual @ a - weights * signs)[face], trans=1)
            move = blas.dtrsv(r, half)
            crossing = np.flatnonzero(signs[face] * (x[face] + move) < 0)
            reach = -x[face[crossing]] / move[crossing]
            step = reach.min(initial=1.0)
            x[face] = signs[face] * np.maximum(signs[face] * (x[face] + step * move), 0)
            residual -= step * (q[:points] @ half)
            if crossing.size:
                break
        else:
            correlations, misfit = residual @ a, residual @ residual
            if (objective := float(misfit / 2 + weights @ np.abs(x))) < least * (1 - 1e-12):
                least, entries[:] = objective, 0
            excess = (np.abs(correlations) - 4e-16 * np.sqrt(misfit)) / weights
            excess[(signs != 0) | (entries > 2)] = 0  # to return for no gain is rounding's work
            new = excess.argmax()
            if excess[new] <= 1 + 1e-13:
                return x, residual
            signs[new], entries[new] = np.sign(correlations[new]), entries[new] + 1
            q, r = linalg.qr_insert(q, r, ridged[:, new], face.size, "col", check_finite=False)
            face = np.append(face, new)
            continue
        place = crossing[reach.argmin()]
        x[face[place]] = signs[face[place]] = 0
        q, r = linalg.qr_delete(q, r, place, 1, "col", check_finite=False)
        face = np.delete(face, place)
