import numpy as np
import pytest
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, linalg, optimize, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.linear_model import Lasso

from heatbvm import ConvergenceWarning
from heatbvm.besov import BesovPrior, choose_rate, critical_rate, map_estimate

pytestmark = pytest.mark.filterwarnings("ignore:Level value")  # from the oracle, at full depth
KINDS = ["random", "ill-conditioned", "low rank", "repeated", "scaled rows", "scaled columns"]


def matrix(kind, points, size, rng):
    forward = rng.standard_normal((points, size))
    left, values, right = linalg.svd(forward, full_matrices=False)
    return {
        "random": forward,
        "ill-conditioned": left * np.logspace(0, -14, values.size) @ right,
        "low rank": left[:, :5] @ right[:5],
        "repeated": forward[rng.integers(points, size=points)][:, np.arange(size) // 4],
        "scaled rows": forward * np.logspace(-3, 3, points)[:, None],
        "scaled columns": forward * np.logspace(-6, 6, size),
    }[kind]


def blocks(size):
    x = (np.arange(size) + 0.5) / size
    return 1.0 * (abs(x - 0.3) < 0.13) - 0.5 * (abs(x - 0.7) < 0.1)


def observe(forward, rng, level=0.01):
    clean = forward @ blocks(forward.shape[1])
    noise = level * (np.abs(clean).max() or 1)
    return clean + noise * rng.standard_normal(clean.size), noise


def design(forward, prior):
    bands = pywt.wavedec(forward, prior.wavelet, "periodization", prior.size.bit_length() - 1)
    return np.hstack(bands) * np.sqrt(prior.size)


def objective_and_gap(a, b, prior, coefficients, dual=None):
    weights = prior.rate * np.arange(1, prior.size + 1) ** (prior.s - 0.5)
    residual = b - a @ coefficients
    primal = residual @ residual / 2 + weights @ abs(coefficients)
    dual = residual if dual is None else dual
    dual = dual / max(1, abs(dual @ a / weights).max())
    return primal, 1 - (dual @ b - dual @ dual / 2) / primal


def operator(forward):
    """Only matvec and rmatvec, and only on flat vectors."""
    return LinearOperator(
        forward.shape, lambda u: forward @ u[:, None], lambda r: r[None] @ forward, dtype=float
    )


def blur(shape, width):
    squares = sum(f**2 for f in np.meshgrid(*map(fft.fftfreq, shape), indexing="ij"))
    transfer = np.exp(-2 * (np.pi * width) ** 2 * squares)

    def apply(u):
        return fft.ifftn(fft.fftn(u.reshape(shape)) * transfer).real.ravel()

    return LinearOperator((transfer.size,) * 2, apply, apply, dtype=float)


def operator_gap(forward, y, noise, prior, fit, dual=None):
    residual = (y - forward @ fit.u.ravel()) / noise
    primal = residual @ residual / 2 + prior.weights @ abs(fit.coefficients)
    dual = residual if dual is None else dual
    pulled = prior.analysis(forward.T @ (dual / noise)) * prior.size
    dual = dual / max(1, abs(pulled / prior.weights).max())
    return 1 - (dual @ (y / noise) - dual @ dual / 2) / primal


@pytest.mark.parametrize(
    ("shape", "wavelet", "rate"),
    [(2, "haar", 1), (256, "db20", 300), (2**16, "sym8", 10), ((32, 128), "db2", 3000)],
)
def test_denoising_is_soft_thresholding(shape, wavelet, rate):
    prior = BesovPrior(shape, rate=rate, wavelet=wavelet)
    y = prior.draw(rng=0) * rate + 0.1 * np.random.default_rng(1).standard_normal(shape)
    noisy, threshold = prior.analysis(y), 0.01 * prior.weights / prior.size
    expected = np.sign(noisy) * np.maximum(abs(noisy) - threshold, 0)
    fit = map_estimate(sparse.identity(prior.size), y, prior, noise=0.1)
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-9)
    np.testing.assert_array_equal(fit.coefficients == 0, expected == 0)
    assert fit.u.shape == prior.shape
    assert not fit.local


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("points", [20, 100])
@pytest.mark.filterwarnings("ignore:Objective did not converge")  # the peer, to its 1e-13
def test_objective_matches_scikit_learn(kind, points):
    rng, prior = np.random.default_rng(0), BesovPrior(64, wavelet="db2")
    forward = matrix(kind, points, 64, rng)
    y, noise = observe(forward, rng)
    prior = prior.with_rate(critical_rate(forward, y, prior, noise) / 100)
    a, b = design(forward, prior) / noise, y / noise
    peer = Lasso(1 / points, fit_intercept=False, tol=1e-13, max_iter=10**6)
    theirs = peer.fit(a / prior.weights, b).coef_ / prior.weights
    fit = map_estimate(forward, y, prior, noise)
    assert fit.objective == pytest.approx(objective_and_gap(a, b, prior, theirs)[0], rel=1e-8)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    kind=st.sampled_from(KINDS),
    points=st.sampled_from([1, 7, 60, 200]),
    size=st.sampled_from([2, 16, 256]),
    wavelet=st.sampled_from(["haar", "sym5", "coif9"]),
    s=st.sampled_from([0, 1, 2.5]),
    decades=st.floats(0, 10),
    unit=st.sampled_from([1e-200, 1, 1e200]),
    form=st.sampled_from([np.asarray, np.asfortranarray, sparse.coo_array, operator]),
)
def test_certificates_survive_recomputation(kind, points, size, wavelet, s, decades, unit, form):
    rng, prior = np.random.default_rng(points), BesovPrior(size, s, 1.0, wavelet)
    forward = matrix(kind, points, size, rng)
    y, noise = observe(forward, rng)
    prior = prior.with_rate(critical_rate(forward, y, prior, noise) / 10**decades)
    fit = map_estimate(form(forward), y * unit, prior.with_rate(prior.rate / unit), noise * unit)
    # Far below the critical rate, rounding in the residual hides the gap, but not the witness's.
    dual = fit.dual * (noise * unit) if decades > 6 else None
    a, b = design(forward, prior) / noise, y / noise
    objective, gap = objective_and_gap(a, b, prior, fit.coefficients / unit, dual)
    assert fit.converged
    assert fit.objective == pytest.approx(objective, rel=1e-8)
    assert max(gap, fit.gap) <= 1e-8


def test_a_vanishing_rate_gives_the_linear_programme():
    rng, prior = np.random.default_rng(0), BesovPrior(128, rate=1e-9)
    forward, y = rng.standard_normal((30, 128)), rng.standard_normal(30)
    a = design(forward, prior) / np.sqrt(np.arange(1, 129))
    least = optimize.linprog(np.ones(256), A_eq=np.hstack([a, -a]), b_eq=y).fun
    assert prior.norm(map_estimate(forward, y, prior, 1.0).u) == pytest.approx(least)


@pytest.mark.parametrize(
    ("shape", "width", "rate", "least"),
    [((32, 128), 1.0, 300, 1000), ((1024,), 4.0, 0.03, 300), ((8192,), 100.0, 0.1, 30)],
)
def test_large_ill_conditioned_supports_are_certified(shape, width, rate, least):
    forward, prior = blur(shape, width), BesovPrior(shape, rate=rate, wavelet="db2")
    y, noise = observe(forward, np.random.default_rng(0))
    fit = map_estimate(forward, y, prior, noise)
    assert np.count_nonzero(fit.coefficients) > least
    assert operator_gap(forward, y, noise, prior, fit) <= 1e-8


@pytest.mark.parametrize("size", [2**13, 2**18])
def test_a_small_support_is_found_where_gradient_steps_stay_dense(size):
    # Integration, observed at every point. The larger grid keeps inner products, not columns.
    forward = LinearOperator((size, size), np.cumsum, lambda r: r[::-1].cumsum()[::-1], dtype=float)
    y, noise = observe(forward, np.random.default_rng(0), 0.001)
    prior = BesovPrior(size, rate=size / 20)
    fit = map_estimate(forward, y, prior, noise, max_iter=600)
    assert fit.converged
    assert operator_gap(forward, y, noise, prior, fit, fit.dual * noise) <= 1e-8


def test_an_ill_conditioned_support_too_large_to_solve_exactly_is_certified():
    size = 2**13
    forward = LinearOperator((size, size), np.cumsum, lambda r: r[::-1].cumsum()[::-1], dtype=float)
    y, noise = observe(forward, np.random.default_rng(0), 0.001)
    prior = BesovPrior(size, rate=0.005)
    fit = map_estimate(forward, y, prior, noise)
    assert np.count_nonzero(fit.coefficients) > 7000
    assert operator_gap(forward, y, noise, prior, fit, fit.dual * noise) <= 1e-8


def test_an_operator_is_applied_far_fewer_times_than_it_has_rows():
    full, calls = blur((2**14,), 300.0), []

    def apply(u):
        calls.append(1)
        return (full @ u)[::64]

    def adjoint(r):
        calls.append(1)
        return full @ np.kron(r, np.eye(1, 64)[0])

    forward = LinearOperator((256, 2**14), apply, adjoint, dtype=float)
    y, noise = observe(forward, np.random.default_rng(0))
    assert map_estimate(forward, y, BesovPrior(2**14, rate=30), noise).converged
    assert len(calls) < 100


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    forward = rng.standard_normal((12, 32))
    return {
        "forward": forward,
        "y": observe(forward, rng)[0],
        "prior": BesovPrior(32, rate=20),
        "noise": 0.1,
    }


@pytest.mark.parametrize("form", ["scalar", "vector", "covariance"])
def test_noise_and_repeats_match_a_stacked_whitened_problem(problem, form):
    rng = np.random.default_rng(1)
    sd, root = rng.uniform(0.1, 1, 12), rng.standard_normal((12, 20)) / 5
    noise, covariance = {
        "scalar": (0.3, 0.09 * np.eye(12)),
        "vector": (sd, np.diag(sd**2)),
        "covariance": (root @ root.T,) * 2,
    }[form]
    repeats = problem["y"] + rng.standard_normal((3, 12))
    whitening = linalg.inv(linalg.sqrtm(covariance))
    stacked = np.tile(whitening @ problem["forward"], (3, 1))
    expected = map_estimate(stacked, (repeats @ whitening).ravel(), problem["prior"], 1.0)
    fit = map_estimate(aslinearoperator(problem["forward"]), repeats, problem["prior"], noise)
    np.testing.assert_allclose(fit.u, expected.u, atol=1e-9)
    assert fit.objective == pytest.approx(expected.objective)
    residual = repeats.mean(axis=0) - problem["forward"] @ fit.u
    np.testing.assert_allclose(covariance @ fit.dual / 3, residual, atol=1e-9)


def test_the_map_vanishes_exactly_from_the_critical_rate(problem):
    top = critical_rate(**problem)
    for factor, support in (0.99999, 1), (1, 0), (1e9, 0):
        fit = map_estimate(**problem | {"prior": problem["prior"].with_rate(factor * top)})
        assert np.count_nonzero(fit.coefficients) == support


@pytest.mark.parametrize("change", [{"y": np.zeros(12)}, {"forward": np.zeros((12, 32))}])
@pytest.mark.parametrize("start", [None, np.arange(32.0)])
def test_nothing_to_fit_gives_zero(problem, change, start):
    fit = map_estimate(**problem | change, start=start)
    assert fit.converged
    assert not fit.u.any()
    assert choose_rate(**problem | change) > 0


def test_a_start_changes_nothing(problem):
    fit = map_estimate(**problem, start=1e6 * problem["prior"].draw(rng=0))
    np.testing.assert_allclose(fit.u, map_estimate(**problem).u, atol=1e-9)


@pytest.mark.parametrize("width", [0.0, 2.0, 10.0])
def test_the_chosen_rate_is_near_the_best_in_hindsight(width):
    forward, prior = blur((256,), width), BesovPrior(256)
    y, noise = observe(forward, np.random.default_rng(0), 0.03)

    def error(rate):
        return linalg.norm(map_estimate(forward, y, prior.with_rate(rate), noise).u - blocks(256))

    assert error(choose_rate(forward, y, prior, noise)) < 1.5 * min(
        map(error, 2.0 ** np.arange(14))
    )


def test_running_out_of_steps_is_reported():
    forward, prior = blur((1024,), 4.0), BesovPrior(1024, rate=10)
    y, noise = observe(forward, np.random.default_rng(0))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = map_estimate(forward, y, prior, noise, max_iter=2)
    assert not fit.converged
    assert "NOT CONVERGED" in repr(fit)
    assert fit.gap == pytest.approx(operator_gap(forward, y, noise, prior, fit))


def test_a_tolerance_below_rounding_is_reported(problem):
    problem |= {"forward": np.tile(problem["forward"][:6], (2, 1)), "noise": 1e-20}
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        assert not map_estimate(**problem).converged


@pytest.mark.parametrize(
    "fault", [lambda v: 1.00001 * v, lambda v: v[::-1], lambda v: v * (np.arange(32) != 9)]
)
def test_a_wrong_adjoint_is_refused(problem, fault):
    forward = problem["forward"]
    wrong = LinearOperator(forward.shape, forward.dot, lambda r: fault(r @ forward))
    with pytest.raises(ValueError, match="not the adjoint"):
        map_estimate(**problem | {"forward": wrong})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"forward": np.ones((12, 31))}, "32 grid points"),
        ({"forward": np.diag([np.nan] * 32)[:12], "y": np.zeros(12)}, "forward.*finite"),
        ({"forward": np.full((12, 32), np.inf)}, "forward.*finite"),
        ({"forward": np.ones((12, 32), complex)}, "forward must be a real"),
        ({"forward": np.sin}, "jacobian"),
        ({"forward": LinearOperator((12, 32), lambda u: u[:12])}, "rmatvec"),
        ({"y": np.ones((12, 3))}, "y must hold the 12"),
        ({"y": np.full(12, np.nan)}, "y must be finite"),
        ({"noise": 0}, "noise must be positive"),
        ({"noise": np.ones(5)}, "noise must be a standard deviation"),
        ({"noise": np.ones((12, 12))}, "positive definite"),
        ({"noise": np.tri(12)}, "symmetric"),
        ({"noise": 1e-200}, "overflow"),
        ({"prior": 32}, "BesovPrior"),
        ({"prior": BesovPrior(32, rate=1e-250)}, "rate is .* too small"),
        ({"start": np.ones(5)}, "start"),
        ({"tol": 0}, "tol"),
    ],
)
def test_bad_arguments_are_named(problem, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        map_estimate(**problem | change)
