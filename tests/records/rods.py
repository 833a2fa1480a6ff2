"""Simulated records that owe nothing to heatbvm, and the public ones if they are at hand."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, signal, sparse

THETA = 0.02
SITES = np.array([0, 0.1, 0.25, 0.4, 0.6, 0.8, 1])
TIMES = np.linspace(0, 100, 500)


def wave(times=TIMES, x=SITES, theta=THETA, h=0.05, frequencies=(0.6, 0.13)):
    """Damped travelling waves: a closed-form solution of u_t = θu_xx − h(u − 20)."""
    phases = [1j * w * times[:, None] - x * np.sqrt((h + 1j * w) / theta) for w in frequencies]
    return 20 + 4 * np.exp(phases).real.sum(axis=0)


EXPERIMENTS = {  # side loss, the two ends, and the initial profile
    "driven": (
        0.05,
        lambda t: [5 + 5 * np.sin(0.5 * t), 0 * t],
        lambda x: 5 * np.cos(x * np.pi / 2),
    ),
    "both ends": (0.0, lambda t: [4 * np.sin(0.3 * t), 3 * np.sin(0.17 * t)], lambda x: x - x**2),
    "warming": (
        0.02,
        lambda t: [40 - 40 * np.exp(-t / 5), 3 - 3 * np.exp(-t / 40)],
        lambda x: 0 * x,
    ),
    "cooling": (0.0, lambda t: [0 * t, 0 * t], lambda x: 200 * x * (1 - x) ** 4),
}


@cache
def finite_differences(name, cells=400):
    """The method of lines, read at SITES and TIMES."""
    h, ends, initial = EXPERIMENTS[name]
    rate, x = THETA * cells**2, np.linspace(0, 1, cells + 1)
    flow = sparse.diags([rate, -2 * rate - h, rate], [-1, 0, 1], (cells - 1, cells - 1)).tocsc()

    def slope(t, u):
        change = flow @ u
        change[[0, -1]] += rate * np.array(ends(t))
        return change

    span = TIMES[[0, -1]]
    path = integrate.solve_ivp(
        slope, span, initial(x[1:-1]), "BDF", TIMES, jac=flow, rtol=1e-8, atol=1e-8
    )
    left, right = ends(TIMES)
    return 20 + np.vstack([left, path.y, right]).T[:, np.rint(SITES * cells).astype(int)]


def logged(temperatures, rng, sd=0.05, memory=0.8):
    """With AR(1) noise and an offset on every sensor, and 5% of the readings missing."""
    rows, sensors = temperatures.shape
    shocks = rng.normal(0, sd * np.sqrt(1 - memory**2), (rows + 300, sensors))
    noise = signal.lfilter([1], [1, -memory], shocks, axis=0)[300:]
    readings = temperatures + noise + rng.normal(0, 0.3, sensors)
    return np.where(rng.random(readings.shape) < 0.05, np.nan, readings)


def public(file):
    folder = os.environ.get("HEATBVM_RECORDS", "")
    if not (folder and Path(folder, file).is_file()):
        pytest.skip(f"set HEATBVM_RECORDS to a folder that holds {file}: see the book's chapter")
    return Path(folder, file)
