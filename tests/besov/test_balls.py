import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from heatbvm.besov import BesovPrior, ball_ratio, log_ball_probability, log_laplace_ball


def ratio(weights, centre, radius):
    return math.exp(log_laplace_ball(weights, radius, centre) - log_laplace_ball(weights, radius))


@pytest.mark.parametrize("radius", [1e-300, 1e-6, 0.5, 0.999, 1, 3, 40])
@pytest.mark.parametrize("centre", [0, 1, -30, 2000])
def test_one_coordinate_matches_the_closed_form(radius, centre):
    b = abs(centre)
    if radius <= b:
        expected = math.log(math.sinh(radius)) - b
    else:
        expected = math.log(-(math.expm1(b - radius) + math.expm1(-b - radius)) / 2)
    assert log_laplace_ball([2.0], 2 * radius, centre) == pytest.approx(expected, abs=1e-7)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(0.01, 1), st.floats(-3, 3), st.floats(-3, 3), st.floats(0.01, 5))
def test_two_coordinates_match_quadrature(weight, first, second, radius):
    def strip(v):
        reach = (radius - abs(v)) / weight
        inner = special.expm1(-np.abs([second + reach, second - reach]))
        return (
            math.exp(-abs(first + v))
            * (np.sign([second + reach, second - reach]) * inner)
            @ [-1, 1]
            / 4
        )

    edge = radius - weight * abs(second)
    kinks = np.clip([0, -first, edge, -edge], -radius, radius)
    expected = math.log(integrate.quad(strip, -radius, radius, points=kinks, epsabs=1e-14)[0])
    assert log_laplace_ball([1, weight], radius, [first, second]) == pytest.approx(
        expected, abs=1e-7
    )


def test_equal_weights_match_the_gamma_distribution():
    expected = stats.gamma(300).logcdf(50)
    assert log_laplace_ball(np.ones(300), 50) == pytest.approx(expected, abs=1e-9)


def test_ratios_match_reference_values_down_to_ten_to_the_minus_825():
    w = np.arange(1.0, 201) ** -2
    found = [ratio(w, w, radius) for radius in (0.1, 1e-3, 1e-6, 1e-14)]
    np.testing.assert_allclose(found, [0.26341, 0.20456, 0.195007, 0.193990], atol=5e-6)
    assert log_laplace_ball(w, 1e-6) / math.log(10) == pytest.approx(-825, abs=1)


def test_ratios_fade_outside_the_onsager_machlup_space():
    index = np.arange(1.0, 20_001)
    found = [ratio(index**-2, 1 / index, radius) for radius in (0.1, 0.01, 0.001)]
    np.testing.assert_allclose(found, [0.103, 0.022, 0.005], atol=5e-4)


def test_a_priors_ball_matches_counting_its_draws():
    prior = BesovPrior((4, 4), s=1.5, rate=3.0, wavelet="db2")
    centre, draws = prior.draw(rng=0) / 2, prior.draw(100_000, rng=1)
    share = np.mean(prior.norm(draws - centre, s=-1) < 0.9)
    expected = math.exp(log_ball_probability(prior, 0.9, centre, t=-1))
    assert 0.1 < share < 0.9
    assert share == pytest.approx(expected, abs=4 * math.sqrt(0.25 / 100_000))
    assert ball_ratio(prior, 1e-10, centre) == pytest.approx(math.exp(-3 * prior.norm(centre)))


def test_bad_balls_are_refused():
    with pytest.raises(ValueError, match="t must be below"):
        log_ball_probability(BesovPrior(8), 0.1, t=0)
    with pytest.raises(ValueError, match="weights must be positive"):
        log_laplace_ball([1, 0], 0.1)
    with pytest.raises(ValueError, match="centre"):
        log_laplace_ball([1, 1], 0.1, [1, 2, 3])
