"""First-order steps for the lasso. Each costs one product with A and one with Aᵀ, at any size."""

from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from heatbvm._checks import Array
from heatbvm.besov.problem import Iterate, Lasso

PROBES = 8  # random vectors that estimate the lengths of A's columns
# Conjugate gradients cost FISTA its momentum, so they wait until the signs have stood still for
# this many steps, and for this share of all steps so far.
CALM_STEPS, CALM_SHARE = 10, 0.05


def iterates(lasso: Lasso, point: Iterate) -> Iterator[Iterate]:
    """FISTA finds the signs, and conjugate gradients then solve for the values. It never ends."""
    diagonal = _column_energies(lasso)
    previous, age, calm, curvature = point, 0, 0, 1.0
    for steps in count():
        momentum = age / (age + 1)
        pairs = zip(point, previous, strict=True)
        ahead = Iterate(*(new + momentum * (new - old) for new, old in pairs))
        moved, curvature = _proximal_step(lasso, ahead, diagonal, curvature)
        overshot = (diagonal * (moved.x - ahead.x)) @ (moved.x - point.x) < 0
        age = 0 if overshot else age + 1
        calm = calm + 1 if np.array_equal(np.sign(moved.x), np.sign(point.x)) else 0
        previous, point = point, moved
        yield point
        if calm >= max(CALM_STEPS, CALM_SHARE * steps):
            point = yield from _conjugate_gradients(lasso, point, diagonal)
            age = calm = 0


def _proximal_step(
    lasso: Lasso, point: Iterate, diagonal: Array, curvature: float
) -> tuple[Iterate, float]:
    """A soft-thresholded gradient step, and the curvature to assume for the next.

    The step is safe if AᵀA is at most curvature·diagonal along it. If not, it is taken again.
    """
    while True:
        step = 1 / (curvature * diagonal)
        x = point.x + step * point.correlations
        x -= np.clip(x, -step, step)
        residual = lasso.b - lasso.apply(x)
        change = residual - point.dual
        met = float(change @ change) / max(float(diagonal @ (x - point.x) ** 2), 1e-300)
        only_rounding = change @ change < 1e-30 * lasso.points
        if met <= 1.001 * curvature or only_rounding:
            return Iterate(x, residual, lasso.adjoint(residual)), 0.97 * curvature
        curvature = 1.2 * met


def _conjugate_gradients(
    lasso: Lasso, point: Iterate, diagonal: Array
) -> Generator[Iterate, None, Iterate]:
    """Minimise with the signs held, where the objective is quadratic, while they look right."""
    signs = np.sign(point.x)
    direction, before = np.zeros(lasso.size), np.inf
    while True:
        downhill = np.where(signs, point.correlations - signs, 0)
        excess = np.where(signs, 0, np.maximum(np.abs(point.correlations) - 1, 0))
        # What there is to gain on the support, against what new coefficients would gain.
        gain = float(downhill @ (downhill / diagonal))
        if gain <= excess @ (excess / diagonal):
            return point
        direction, before = downhill / diagonal + gain / before * direction, gain
        image = lasso.apply(direction)
        step = gain / max(float(image @ image), 1e-100 * gain)
        x, residual = point.x + step * direction, point.dual - step * image
        if (x * signs < 0).any() or np.array_equal(residual, point.dual):
            return point
        point = Iterate(x, residual, lasso.adjoint(residual))
        yield point


def _column_energies(lasso: Lasso) -> Array:
    """Roughly the squared lengths of A's columns, which serve as a preconditioner."""
    rng = np.random.default_rng(0)
    noises = (rng.standard_normal(lasso.points) for _ in range(PROBES))
    energies = np.mean([(lasso.adjoint(z) / lasso.gains) ** 2 for z in noises], axis=0)
    # So few probes are noisy: take the mean of a column's band, unless it is clearly far from it.
    sizes = lasso.wavelets.band_sizes()
    means = np.add.reduceat(energies, np.cumsum([0, *sizes[:-1]])) / sizes
    energies = np.clip(np.repeat(means, sizes), energies / 4, energies * 16)
    return np.maximum(energies, 1e-30 * energies.max()) * lasso.gains**2
