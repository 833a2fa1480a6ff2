import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

import heatbvm as hb


def test_temperature_matches_finite_differences_to_second_order():
    def error(points):
        x = hb.grid(points)
        laplacian = linalg.toeplitz(np.r_[-2, 1, np.zeros(points - 2)]) * (points + 1) ** 2
        direct = linalg.expm(0.01 * 0.7 * laplacian) @ (x**3 * (1 - x))
        f = hb.sine_coefficients(lambda x: x**3 * (1 - x), 200)
        return np.abs(hb.temperature(0.01, f, [0.7], points)[0] - direct).max()

    assert error(199) < 1e-5
    assert error(99) / error(199) == pytest.approx(4, rel=0.01)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 90), st.integers(1, 40))
def test_to_grid_matches_the_sum_of_sines_even_on_coarse_grids(m, points):
    f = np.random.default_rng(m).standard_normal((2, m))
    sines = np.sqrt(2) * np.sin(np.pi * np.outer(np.arange(1, m + 1), hb.grid(points)))
    np.testing.assert_allclose(hb.to_grid(f, points), f @ sines, atol=1e-11)
    np.testing.assert_allclose(hb.from_grid(hb.to_grid(f, m)), f, atol=1e-12)


def test_coefficients_of_a_step_match_the_closed_form():
    k = np.pi * np.arange(1, 301)
    found = hb.sine_coefficients(lambda x: x < 0.3, 300)
    np.testing.assert_allclose(found, np.sqrt(2) * (1 - np.cos(0.3 * k)) / k, atol=3e-6)


def test_derivative_matches_a_central_difference():
    f = hb.power_law(1.5, 30)
    difference = (hb.evolve(0.01 + 1e-7, f, 2.0) - hb.evolve(0.01 - 1e-7, f, 2.0)) / 2e-7
    np.testing.assert_allclose(hb.evolve_derivative(0.01, f, 2.0), difference, atol=1e-7)


def test_noise_on_a_grid_becomes_noise_of_variance_one_over_n():
    before, after = 0.3 * np.random.default_rng(0).standard_normal((2, 20_000))
    data = hb.Observations.from_profiles(before, after, noise=0.3, T=1.0)
    assert data.n * data.x1.var() == pytest.approx(1, abs=4 * np.sqrt(2 / 20_000))


def test_observations_keep_their_own_copy():
    x = np.ones(3)
    data = hb.Observations(x, x, n=10)
    x[0] = 5
    assert data.x1[0] == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hb.Observations([1, np.nan], [1, 2], 1), r"x1\[1\] is nan"),
        (lambda: hb.Observations([1, 2], [1, np.inf], 1), r"x2\[1\] is inf"),
        (lambda: hb.Observations([1, 2], [1], 1), "equal lengths, got 2 and 1"),
        (lambda: hb.Observations([], [], 1), "x1 must hold"),
        (lambda: hb.Observations([1j], [1], 1), "x1 must be an array of real"),
        (lambda: hb.Observations([1], [1], 0), "n must be positive, got 0"),
        (lambda: hb.Observations([1], [1], "1e5"), "n must be a real number"),
        (lambda: hb.Observations([1], [1], 1, T=-1), "T must be positive, got -1"),
        (lambda: hb.simulate(-1, [1], 1), "theta must be positive"),
        (lambda: hb.simulate(1, [1], 1, rng=-3), "rng must be"),
        (lambda: hb.power_law(1.5, 2.5), "m must be a whole number"),
        (lambda: hb.power_law(1.5, 10**12), "m must be a whole number, from 1 to 10,000,000"),
        (lambda: hb.temperature(1, [1], [-1], 5), "times must not be negative"),
        (lambda: hb.sine_coefficients(lambda x: x[:3], 5), "x's shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
