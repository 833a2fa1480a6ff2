"""The paper's settings, and the posterior as one would compute it without heatbvm."""

from collections.abc import Callable

import numpy as np
from scipy import integrate, linalg, optimize

import heatbvm as hb
from heatbvm._checks import Array

THETA, BOUNDS, N = 0.01, (0.001, 0.1), 1e5
F0 = hb.power_law(beta=1.5, m=100)
DATA = hb.simulate(THETA, F0, N, rng=0)
SERIES = hb.SeriesPrior(alpha=1.0)
RATES, PRECISIONS = np.pi**2 * np.arange(1.0, 101) ** 2, np.arange(2.0, 102) ** 3


def log_marginal(theta: Array | float, xp=np) -> Array:
    """The paper's equation (9), corrected, in NumPy or in a library like it."""
    a = xp.exp(-xp.minimum(xp.asarray(theta)[..., None] * RATES, 150))  # underflow is slow
    precision = N * (1 + a * a) + PRECISIONS
    return ((N * (DATA.x1 + a * DATA.x2)) ** 2 / precision - xp.log(precision)).sum(axis=-1) / 2


def summarise_grid(theta: Array, log_density: Array) -> Array:
    """Mean, sd and 95% interval."""
    p = np.exp(log_density - log_density.max())
    p /= p.sum()
    mean = p @ theta
    interval = np.interp([0.025, 0.975], p.cumsum() - p / 2, theta)
    return np.array([mean, np.sqrt(p @ (theta - mean) ** 2), *interval])


def by_grid() -> Array:
    theta = np.linspace(*BOUNDS, 2001)
    blocks = np.array_split(theta, 16)  # they fit the cache, which makes the grid much faster
    return summarise_grid(theta, np.concatenate([log_marginal(block) for block in blocks]))


def by_quadrature(log_marginal: Callable = log_marginal, tolerance: float = 1e-6) -> Array:
    """quad and brentq, after a search for the peak, which they would otherwise miss."""
    best = optimize.minimize_scalar(lambda t: -log_marginal(t), bounds=BOUNDS, method="bounded")
    mode, h = best.x, 0.01 * best.x
    sd = h / np.sqrt(-2 * best.fun - log_marginal(mode - h) - log_marginal(mode + h))

    def integral(power: int, upper: float = 9.0) -> float:
        def integrand(z: float) -> float:
            return z**power * np.exp(log_marginal(mode + sd * z) + best.fun)

        return integrate.quad(integrand, -9, upper, epsabs=tolerance, epsrel=tolerance)[0]

    def quantile(q: float) -> float:
        return optimize.brentq(lambda z: integral(0, z) / total - q, -3, 3, xtol=tolerance)

    total = integral(0)
    mean = integral(1) / total
    spread = np.sqrt(integral(2) / total - mean**2)
    return sd * np.array([mean, spread, quantile(0.025), quantile(0.975)]) + [mode, 0, mode, mode]


def dense_log_marginal(covariance: Array, theta: float) -> float:
    """By a Cholesky factor of the 2m × 2m covariance of the data."""
    a = np.exp(-np.minimum(theta * RATES, 150))  # subnormal numbers would slow it unfairly
    cross = a[:, None] * covariance
    joint = np.block([[covariance, cross.T], [cross, cross * a]]) + np.eye(2 * a.size) / N
    root = linalg.cholesky(joint, lower=True, check_finite=False)
    white = linalg.solve_triangular(root, np.r_[DATA.x1, DATA.x2], lower=True, check_finite=False)
    return -white @ white / 2 - np.log(root.diagonal()).sum()
