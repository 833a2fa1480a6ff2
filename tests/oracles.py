"""Slow, direct computations that share no code with the library."""

from types import SimpleNamespace

import numpy as np
from scipy import integrate, interpolate, linalg, optimize

BOUNDS = (0.001, 0.1)
F0 = np.arange(1.0, 101) ** -2


def dense_joint(data, covariance, theta):
    """The map from f to (X¹, X²), and the covariance of the latter with f integrated out."""
    a = np.exp(-theta * np.pi**2 * data.T * np.arange(1, data.m + 1) ** 2)
    forward = np.vstack([np.eye(data.m), np.diag(a)])
    return forward, forward @ covariance @ forward.T + np.eye(2 * data.m) / data.n


def dense_log_marginal(data, covariance, theta):
    root = linalg.cholesky(dense_joint(data, covariance, theta)[1], lower=True)
    white = linalg.solve_triangular(root, np.r_[data.x1, data.x2], lower=True)
    return -white @ white / 2 - np.log(root.diagonal()).sum() - data.m * np.log(2 * np.pi)


def series_log_marginal(data, alpha, scale=1.0, modes=None):
    """Each mode's bivariate normal density in extended precision, as a function of θ."""
    k = np.arange(1, (modes or data.m) + 1, dtype=np.longdouble)
    x1, x2 = (x[: k.size].astype(np.longdouble) for x in (data.x1, data.x2))
    v, n = scale**2 * (k + 1) ** (-1 - 2 * alpha), data.n

    def log_marginal(theta):
        a = np.exp(-np.minimum(np.multiply.outer(theta, np.pi**2 * data.T * k**2), 200))
        determinant = 1 + n * v * (1 + a**2)
        quadratic = n * (x1**2 + x2**2 + n * v * (x2 - a * x1) ** 2) / determinant
        return -(quadratic + np.log(determinant)).sum(axis=-1) / 2

    return log_marginal


def simpson_summary(log_density, *pieces, points=4001):
    """Mean, sd and quantiles by Simpson's rule in log θ on each piece, taken together."""
    theta = np.array([np.geomspace(*piece, points) for piece in pieces])
    u = np.log(theta / theta[0, 0])
    y = np.array([log_density(row) for row in theta])
    mass = np.exp(y - y.max()).astype(float) * theta
    total = integrate.simpson(mass, x=u).sum()
    mean = integrate.simpson(mass * theta, x=u).sum() / total
    sd = np.sqrt(integrate.simpson(mass * (theta - mean) ** 2, x=u).sum() / total)
    parts = [interpolate.CubicSpline(*pair) for pair in zip(u, mass / total, strict=True)]

    def cdf(v):
        return sum(part.integrate(part.x[0], np.clip(v, part.x[0], part.x[-1])) for part in parts)

    def ppf(q):
        return theta[0, 0] * np.exp(optimize.brentq(lambda v: cdf(v) - q, 0, u.max(), xtol=1e-17))

    return SimpleNamespace(mean=mean, sd=sd, ppf=ppf, log_total=float(y.max() + np.log(total)))


def bulk(log_density, bounds):
    """The interval where the density is above e⁻⁸⁰ of its peak, by repeated fine scans."""
    for _ in range(8):
        theta = np.geomspace(*bounds, 1001)
        y = log_density(theta)
        first, last = np.flatnonzero(y > y.max() - 80)[[0, -1]]
        bounds = theta[max(first - 1, 0)], theta[min(last + 1, 1000)]
        if last - first > 500:
            break
    return bounds


def assert_matches(post, reference, tolerance=1e-6):
    levels = [0.001, 0.025, 0.3, 0.5, 0.975]
    expected = [reference.mean, reference.sd, *map(reference.ppf, levels)]
    found = [post.mean(), post.std(), *post.ppf(levels)]
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * reference.sd)
