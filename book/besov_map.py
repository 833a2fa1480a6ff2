# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Sharp edges: Besov priors and their modes
#
# Suppose that the rod was heated in blocks, and that it is the initial profile we want. A Gaussian
# prior rounds off the edges and rings beside them. A Besov prior keeps them sharp, and the mode of
# its posterior, the MAP estimate, takes milliseconds to compute. Whether sharper is also more
# accurate depends on where the edges fall, and on how much the data can see.
#
# But a posterior on functions has no density to maximise, so what is its mode? The Besov paper
# <cite data-cite="agapiou2018">(Agapiou et al., 2018)</cite>
# answers with the mass of small balls, and proves that the modes are exactly
# the minimisers of a penalised least-squares functional. This appendix shows the estimate at work,
# then checks each step of that answer. All data are simulated.
#
# > The text of the Besov paper that we worked from lacked its displayed formulas and the statements
# > of its theorems. What follows is restated from its prose and the standard definitions, not
# > quoted.

# %% tags=["parameters"]
theta: float = 0.01  # the true diffusivity θ₀
T: float = 1.0  # the time between the two profiles
m: int = 100  # the number of sine coefficients observed
n: float = 1e5  # the signal-to-noise ratio
size: int = 1024  # the number of grid cells along the rod, a power of two
s: float = 1.0  # the smoothness of the Besov prior
wavelet: str = "haar"  # the wavelet of the Besov prior
side: int = 128  # the pixels along one side of the image, a power of two
resolution: int = 16  # the number of rates on the slider
draws: int = 20000  # the draws in each Monte Carlo check
seed: int = 0  # seeds the noise and the draws

# %% tags=["hide-input"]
from heatbvm.notebook import check_parameters

check_parameters(
    globals(),
    theta=(1e-4, 0.1),
    T=(0.1, 10),
    m=(10, 400),
    n=(100, 1e9),
    size={2**j for j in range(6, 14)},
    s=(0.5, 2.5),
    wavelet={"haar", "db2", "db4", "db8", "sym4", "sym8", "coif2"},
    side={32, 64, 128, 256},
    resolution=(2, 40),
    draws=(2000, 200_000),
)

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import ndimage, optimize, special
from scipy.sparse.linalg import LinearOperator

import heatbvm as hb
from heatbvm import besov, plots
from heatbvm.notebook import Checks, number, record, say, show, slider, table

plots.use_style()
warnings.simplefilter("ignore", hb.BoundsWarning)  # θ is only a nuisance here
rng = np.random.default_rng(seed)
checks = Checks()

# %% [markdown]
# <a id="sec-besov-prior"></a>
# ## The prior and the estimate
#
# Take an orthonormal basis of periodic wavelets $\psi_1, \psi_2, \dots$ in $d$ dimensions, ordered
# from coarse to fine, and write $u_\ell$ for the coefficients of a function $u$. The Besov space
# $B^s_p$ holds the functions for which
#
# $$
# \|u\|_{B^s_p}^p = \sum_\ell \ell^{\,p(s/d + 1/2) - 1}\, |u_\ell|^p
# $$
#
# is finite. For $p = 2$ it is a Sobolev space. For $s = p = 1$ the norm behaves much like total
# variation, which charges no more for a jump than for a ramp of the same height.
#
# The $B^s_1$ prior makes the coefficients independent and Laplace:
#
# $$
# u_\ell = \xi_\ell / \alpha_\ell, \qquad \alpha_\ell = \rho\, \ell^{\,s/d - 1/2},
# $$
#
# where each $\xi_\ell$ has the density $\tfrac12 e^{-|x|}$. We call $\rho$ the *rate*; the paper
# has $\rho = 1$. The weights $\alpha_\ell$ have nothing to do with the regularity $\alpha$ of the
# earlier chapters. Given data $y = G(u) + \text{noise}$ of covariance $\Sigma$, the MAP estimate
# minimises the Tikhonov functional
#
# $$
# \begin{aligned}
# I(u) &= \Phi(u) + \sum_\ell \alpha_\ell\, |u_\ell|, \\
# \Phi(u) &= \tfrac12 \big|\Sigma^{-1/2}(y - G(u))\big|^2 .
# \end{aligned}
# $$
#
# The corner of $|u_\ell|$ at zero sets most coefficients of the minimiser exactly to zero.
#
# <a id="sec-blocky-rod"></a>
# ## A rod heated in blocks
#
# We observe [the two profiles](model.ipynb) of a rod with three blocks, whose edges lie on no grid
# line. The posterior mean of $\theta$ then makes the problem linear in the initial profile.


# %%
def blocks(x):
    edges = [0.13, 0.33, 0.48, 0.62, 0.71, 0.89]
    return np.array([0, 1, 0, -0.6, 0, 0.5, 0])[np.searchsorted(edges, x)]


def midpoints(cells):
    return (np.arange(cells) + 0.5) / cells


def sines(modes, cells):
    """The matrix from temperatures on equal cells to their sine coefficients."""
    k = np.pi * np.arange(1, modes + 1)[:, None]
    return -np.sqrt(2) * np.diff(np.cos(k * np.linspace(0, 1, cells + 1))) / k


data = hb.simulate(theta, hb.sine_coefficients(blocks, m), n, T, rng=rng)
theta_hat = hb.posterior(data, bounds=(theta / 10, theta * 10)).mean()
cooling = np.diag(hb.evolve(theta_hat, np.ones(m), T))
both = np.vstack([np.eye(m), cooling])  # from f's sine coefficients to the two profiles'
G, y, noise = both @ sines(m, size), np.append(data.x1, data.x2), n**-0.5

prior = besov.BesovPrior(size, s=s, wavelet=wavelet)
prior = prior.with_rate(besov.choose_rate(G, y, prior, noise))
fit = besov.map_estimate(G, y, prior, noise)
fit

# %% [markdown]
# The `gap` is a certificate. It compares $I$ at the estimate with a lower bound on $I$ from the
# dual problem, so no function on this grid does better by more than that fraction.
#
# A comparison with Gaussian priors is fair only if both sides are tuned alike, so we tune each
# twice. *From the data*, the Gaussian side picks among series and Matérn priors of many
# regularities and scales by marginal likelihood, and `choose_rate` weighs the misfit against the
# number of non-zero coefficients. *In hindsight*, each side picks the candidate nearest the truth.
# The Besov side tunes only its rate: $s$ and the wavelet stay fixed.
#
# We add an easier problem and a harder one. In the first, each edge moves to the nearest sixteenth
# of the rod, where the coarse Haar wavelets jump. In the second, only the later profile is seen.

# %% tags=["hide-input"]
x = midpoints(2**13)
truth = blocks(x)
sine_basis = np.sqrt(2) * np.sin(np.pi * np.outer(np.arange(1, m + 1), x))
families = [hb.SeriesPrior(alpha) for alpha in (0.1, 0.25, 0.5, 1, 2)]
families += [hb.MaternPrior(alpha) for alpha in (0.25, 0.5, 1, 2)]


def refine(u):
    return np.repeat(u, x.size // u.size)


def error(u, target=truth):
    return np.sqrt(np.mean((refine(u) - target) ** 2))


def gaussian_means(seen, y, target):
    """The posterior means with the best marginal likelihood, and with the least error."""
    means, evidences, squares = [], [], np.logspace(-4, 4, 49)[:, None]
    for family in families:
        covariance = family.covariance(m)
        values, vectors = np.linalg.eigh(seen @ covariance @ seen.T)
        variances, rotated = squares * np.maximum(values, 0) + 1 / n, y @ vectors
        means.extend((squares * rotated / variances) @ (vectors.T @ seen @ covariance))
        evidences.extend(-np.sum(rotated**2 / variances + np.log(variances), axis=1))
    misses = np.linalg.norm(means - sine_basis @ target / x.size, axis=1)
    return means[np.argmax(evidences)] @ sine_basis, means[misses.argmin()] @ sine_basis


def aligned(x):
    """The same blocks, with each edge moved to the nearest sixteenth of the rod."""
    return blocks((np.floor(16 * x) + 0.5) / 16)


moved_data = y + both @ (hb.sine_coefficients(aligned, m) - hb.sine_coefficients(blocks, m))
problems = {
    "aligned edges": (both, moved_data, aligned(x)),
    "any edges": (both, y, truth),
    "later profile only": (cooling, data.x2, truth),
}
paths, errors = {}, {}
fig, axes = plt.subplots(3, 2, figsize=(plots.WIDTH, 6), sharex=True, sharey=True)
for row, (name, (seen, values, target)) in zip(axes, problems.items(), strict=True):
    forward = seen @ sines(m, size)
    top = besov.critical_rate(forward, values, prior, noise)
    chosen = besov.choose_rate(forward, values, prior, noise)
    rates = np.union1d(top * 2.0 ** -np.arange(np.log2(300 * top / chosen)), chosen)
    fits = {r: besov.map_estimate(forward, values, prior.with_rate(r), noise).u for r in rates}
    paths[name] = chosen, rates, [error(fits[rate], target) for rate in rates]
    sides = {
        "Gaussian": (plots.POSTERIOR, *gaussian_means(seen, values, target)),
        "Besov": (plots.BESOV, fits[chosen], fits[rates[np.argmin(paths[name][2])]]),
    }
    for ax, (kind, (colour, tuned, best)) in zip(row, sides.items(), strict=True):
        errors[name, kind] = {
            "mean absolute error": np.abs(refine(tuned) - target).mean(),
            "rms error": error(tuned, target),
            "rms error in hindsight": error(best, target),
        }
        ax.plot(x, target, color=plots.TRUTH, lw=0.8)
        ax.plot(x, refine(tuned), color=colour, lw=1.4)
    row[0].set_ylabel(f"{name}\n$f(x)$")
axes[0, 0].set_title("Gaussian posterior mean")
axes[0, 1].set_title("Besov MAP")
fig.supxlabel("position $x$")
show(
    fig,
    "fig-besov-blocks",
    "The initial profile (black) and its estimates, each tuned from the data. The first two rows "
    "use both profiles.",
    "Six panels compare a profile of three blocks with Gaussian and Besov estimates.",
)

# %% tags=["remove-input"]
scores = pd.DataFrame(errors).T.rename_axis(["problem", "prior"])
table(scores, digits=2)
ratios = (scores.xs("Besov", level=1) / scores.xs("Gaussian", level=1)).map(number, digits=2)
say(
    f"""
    On this data set the Besov MAP has {ratios["rms error"]["aligned edges"]} times the Gaussian
    root-mean-square (rms) error when the edges are aligned. When they are not, it has
    {ratios["rms error"]["any edges"]} times the rms error and
    {ratios["mean absolute error"]["any edges"]} times the mean absolute error. Of the two measures,
    the first is harder on a sharp edge that is slightly out of place.

    From the later profile alone the rms ratio is {ratios["rms error"]["later profile only"]}.
    There, {np.sum(cooling.diagonal() > noise)} of the {m} modes could rise above the noise even at
    amplitude 1. Slow sines barely see the ends of the rod, where the Gaussian estimate is zero by
    construction and a periodic prior is free. A sharp estimate is no evidence that its edges are
    real.
    """
)
record(
    besov_error=errors["any edges", "Besov"]["rms error"],
    gaussian_error=errors["any edges", "Gaussian"]["rms error"],
    rate=prior.rate,
)

# %% [markdown]
# <a id="sec-besov-rate"></a>
# ### The rate
#
# At `critical_rate` and above, the MAP is zero. As the rate falls, coefficients enter: first the
# coarse ones, then those that sharpen the edges, and at last those that fit the noise.

# %% tags=["hide-input"]
chosen, rates, path = paths["any edges"]
marks = np.geomspace(rates[0], rates[-1], resolution)


def draw_rate(rate):
    moved = besov.map_estimate(G, y, prior.with_rate(rate), noise)
    fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.1), width_ratios=[3, 2])
    left.plot(x, truth, color=plots.TRUTH, lw=0.8)
    left.plot(x, refine(moved.u), color=plots.BESOV, lw=1.4)
    left.set(xlabel="position $x$", ylabel="$f(x)$", ylim=(-1.1, 1.5))
    left.set_title(f"non-zero coefficients: {np.count_nonzero(moved.coefficients)}")
    right.plot(np.log10(rates), path, color=plots.BESOV)
    right.axvline(np.log10(chosen), color=plots.DATA, ls=":")
    right.plot(np.log10(rate), error(moved.u), "o", color=plots.BESOV, ms=8)
    right.set(xlabel=r"$\log_{10}$ of the rate", ylabel="error", ylim=(0, 1.1 * max(path)))
    return fig


slider(
    draw_rate,
    "fig-besov-rate",
    r"The MAP from both profiles as the rate $\rho$ varies (left; the truth is black), and its "
    "error (right). The dotted line is the rate chosen from the data.",
    "The Besov estimate of three blocks, beside a curve of its error against the rate.",
    labels={"rate": "rate ρ"},
    start={"rate": marks[np.abs(np.log(marks / chosen)).argmin()]},
    rate=marks,
)

# %% [markdown]
# <a id="sec-besov-grid"></a>
# ### Refining the grid
#
# Why not put the prior on the total variation itself, with independent Laplace jumps from cell to
# cell? Because that prior changes its nature with the grid. To stay bounded, its $N$ jumps must
# shrink as $1/\sqrt N$, and the central limit theorem then turns their sum into Brownian motion. A
# Besov draw only gains finer terms, and its coefficients stay Laplace.

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, 3, figsize=(plots.WIDTH, 4.8), sharex=True, sharey="col")
for row, cells in zip(axes, [16, 128, 2048], strict=True):
    samples = {
        "Besov, $s = 3/2$": besov.BesovPrior(cells, s=1.5).draw(rng=seed),
        r"Gaussian, $\alpha = 1/2$": hb.to_grid(hb.SeriesPrior(0.5).draw(cells, rng=seed), cells),
        "total variation": rng.laplace(size=cells).cumsum() / np.sqrt(cells),
    }
    for ax, (name, u) in zip(row, samples.items(), strict=True):
        ax.stairs(u, np.linspace(0, 1, cells + 1), baseline=None, color=plots.PRIOR)
        ax.set(title=name if cells == 16 else "", xticks=[0, 0.5, 1])
    row[0].set_ylabel(f"$u(x)$, $N$ = {cells}")
fig.supxlabel("position $x$")
show(
    fig,
    "fig-besov-draws",
    "Prior draws on finer and finer grids. The Besov draw, in Haar wavelets, keeps its jumps. "
    "The total-variation draws, which are independent of each other, lose theirs.",
    "A three by three array of random functions: three priors on grids of 16, 128 and 2048 cells.",
)

# %% [markdown]
# Since the prior has a limit, the MAP should have one too. Here is the rod again, at one rate on
# five grids.

# %%
refined = {}
for cells in 32, 128, 512, 2048, 8192:
    finer = besov.BesovPrior(cells, s=s, rate=prior.rate, wavelet=wavelet)
    refined[cells] = besov.map_estimate(both @ sines(m, cells), y, finer, noise)

# %% tags=["remove-input"]
table(
    {
        "cells": cells,
        "non-zero coefficients": np.count_nonzero(each.coefficients),
        "least $I$": each.objective,
        "distance to the finest": round(error(each.u, refined[8192].u), 10),
    }
    for cells, each in refined.items()
)

# %% [markdown]
# With Haar wavelets the grids are nested. Once one of them holds the whole support of the limit,
# refining it changes nothing.
#
# <a id="sec-besov-checks"></a>
# ## The prior, checked
#
# The checks from here on use small problems of their own, with $d = 1$ and $\rho = 1$ unless we say
# otherwise. A Monte Carlo check allows four standard errors, and each kind of check has a control,
# a false claim that it must reject.
#
# **The norm.** With $s = 0$ and $p = 2$, the norm must be the root mean square of the
# grid values, on any grid.

# %%
small = besov.BesovPrior(64, s=s, wavelet=wavelet)
index = np.arange(1.0, 65)
u = small.draw(draws, rng=rng)

rms = np.sqrt(np.mean(u[0] ** 2))

# %% tags=["hide-input"]
checks.must("$B^0_2$ is $L^2$", "§3", 1, small.norm(u[0], s=0, p=2) / rms, tolerance=1e-9)
checks.control("$B^1_2$ is $L^2$", "§3", 1, small.norm(u[0], s=1, p=2) / rms, tolerance=1e-9)

# %% [markdown]
# **Where draws live.** The $B^t_1$ norm of a draw is $\sum_\ell w_\ell |\xi_\ell|$, with
# $w_\ell = \ell^{(t - s)/d}$. It is finite exactly when $t < s - d$, for then each level of
# wavelets adds geometrically less than the one before. So a draw is almost surely *not* in $B^s_1$,
# where the MAP lies. For $t < s - d$ and $\kappa < 1$ the norm has the exponential moment
# $\prod_\ell (1 - \kappa w_\ell)^{-1}$.


# %%
def average(values):
    """A Monte Carlo mean with its standard error, as a check takes them."""
    return {"measured": np.mean(values), "error": np.std(values) / np.sqrt(len(values))}


def shrinkage(t):
    """What the finest level adds to the mean norm, over what the one before adds."""
    halves = [small.synthesis(small.analysis(u) * (index <= cut)) for cut in (16, 32, 64)]
    before, last = np.diff([small.norm(half, s=t) for half in halves], axis=0)
    ratio = last.mean() / before.mean()
    return average(ratio + (last - ratio * before) / before.mean())


moment, norms = np.prod(1 / (1 - 0.2 * index**-2)), small.norm(u, s=s - 2)

# %% tags=["hide-input"]
fading = {"claimed": 0.9, "relation": "<="}
checks.must("Levels fade for $t = s - 3/2$", "§3", **fading, **shrinkage(s - 1.5))
checks.control("Levels fade for $t = s - 1$", "§3", **fading, **shrinkage(s - 1))
checks.must("The exponential moment", "§3", moment, **average(np.exp(0.2 * norms)))
checks.control(
    "The exponential moment, at twice the rate", "§3", moment, **average(np.exp(0.1 * norms))
)

# %% [markdown]
# **Shifts.** Move the prior by a function $h$, and put $b_\ell = \alpha_\ell h_\ell$. The moved
# prior has the Radon–Nikodym derivative
#
# $$
# R_h(u) = \exp \sum_\ell \alpha_\ell \big(|u_\ell| - |u_\ell - h_\ell|\big)
# $$
#
# with respect to the original. Weighting by $R_h$ must therefore keep the total mass, and move the
# mean of $\xi_1$ to $b_1$.

# %%
b = 0.5 / index
h = small.synthesis(b / small.weights)
R, first = small.radon_nikodym(u, h), small.analysis(u)[:, 0]

# %% tags=["hide-input"]
checks.must("$R_h$ has mean 1", "§3.2", 1, **average(R))
checks.must(r"$R_h$ moves $\xi_1$ by $b_1$", "§3.2", b[0], **average(R * first))
checks.control(
    r"$R_{-h}$ moves $\xi_1$ by $b_1$", "§3.2", b[0], **average(small.radon_nikodym(u, -h) * first)
)

# %% [markdown]
# With infinitely many coefficients, the derivative exists only if the Hellinger affinity
# $\mathrm E \sqrt{R_h} = \prod_\ell (1 + |b_\ell|/2)\, e^{-|b_\ell|/2}$ stays positive. Small
# factors are near $1 - b_\ell^2/8$, so the admissible shifts are those with $\sum b_\ell^2 <
# \infty$, which is the space $B^{s - d/2}_2$. For $b_\ell = \ell^{-q}$, each decade of $\ell$
# should cost less affinity than the last exactly when $q > 1/2$.


# %%
def log_affinity(b):
    return np.sum(np.log1p(b / 2) - b / 2)


def decade_ratio(q):
    return log_affinity(np.arange(1e5, 1e6) ** -q) / log_affinity(np.arange(1e4, 1e5) ** -q)


# %% tags=["hide-input"]
checks.must("The affinity's formula", "§3.2", np.exp(log_affinity(b)), **average(np.sqrt(R)))
checks.must("Losses of affinity fade for $q = 0.6$", "§3.2", **fading, measured=decade_ratio(0.6))
checks.control(
    "Losses of affinity fade for $q = 0.5$", "§3.2", **fading, measured=decade_ratio(0.5)
)

# %% [markdown]
# <a id="sec-modes"></a>
# ## What is a mode?
#
# Without a density, we ask where a small ball holds the most mass. Let $\mu$ be a measure on
# $X = B^t_1$, and $B_\varepsilon(z)$ the ball of radius $\varepsilon$ about $z$.
#
# - $\hat u$ is a **strong mode** if its ball does as well in the limit as the best of all balls:
#   $\mu(B_\varepsilon(\hat u)) / \sup_z \mu(B_\varepsilon(z)) \to 1$.
# - It is a **weak mode** if no fixed rival beats it: the limit of
#   $\mu(B_\varepsilon(\hat u - h)) / \mu(B_\varepsilon(\hat u))$ is at most 1 for each $h$ in a
#   dense subspace.
# - It is a **local mode**, of either kind, if the rivals need only come from a neighbourhood.
#
# A strong mode must also beat rivals that change with $\varepsilon$, so it is a weak one. The paper
# shows that here the converse holds too.
#
# > **Theorems 4.3 and 4.5 of the Besov paper, restated.**
# >
# > Let the prior be $B^s_1$, the noise Gaussian, and $G$ a locally Lipschitz map from $B^t_1$, with
# > $t < s - d$, to $\mathbb R^J$. Then $I$ has a minimiser, and the strong modes of the posterior,
# > its weak modes and the minimisers of $I$ are the same functions.
#
# <a id="sec-small-balls"></a>
# ### Small balls under the prior
#
# We take $t = s - 2$. The distance from a draw to $h$ is then $\sum_\ell \ell^{-2} |\xi_\ell -
# b_\ell|$, a sum of independent terms whose Laplace transforms are known. The library multiplies
# them and inverts the product along a line through its saddle point, as it does for the Gaussian
# [concentration function](priors.ipynb). That reaches probabilities which no simulation could.
#
# **Anderson's inequality** says that the centred ball has the most mass. From below, $R_h$ bounds
# the ratio of the two masses by $\exp(-\sum |b_\ell|)$.

# %%
centres = small.draw(12, rng=rng) / 20
radii = np.logspace(-3, 0.5, 12)
masses = [
    [besov.log_ball_probability(small, radius, z) for z in (centre, None)]
    for radius, centre in zip(radii, centres, strict=True)
]
found = np.exp(np.subtract(*np.transpose(masses)))
slack = np.min(found / np.exp(-small.norm(centres)))

# %% tags=["hide-input"]
checks.must("No ball beats the centred one", "Proposition 2.7", 1, found.max(), relation="<=")
checks.must("The ratio over its lower bound", "§3.2", 1, slack, relation=">=", tolerance=1e-8)
checks.control("No ball beats a shifted one", "Proposition 2.7", 1, 1 / found.min(), relation="<=")

# %% [markdown]
# **The Onsager–Machlup functional.** As the ball shrinks, the ratio falls to that lower bound,
# $\exp(-\|h\|_{B^s_1})$. In this sense the prior does have the density that its definition
# suggests. If $h$ lies outside $B^s_1$ the limit is zero, even when $h$ is an admissible shift.
#
# With a fixed number of coefficients, the limit is mere calculus. So we take enough of them that
# the smallest ball still leaves most of them free.

# %%
large = besov.BesovPrior(2**14, s=s, wavelet=wavelet)
radii = [0.1, 0.03, 0.01, 0.003, 0.001]
shifts = {q: large.synthesis(np.arange(1.0, 2**14 + 1) ** -q / large.weights) for q in (2, 1)}
curves = {q: [besov.ball_ratio(large, r, shift) for r in radii] for q, shift in shifts.items()}
limit = np.exp(-large.norm(shifts[2]))

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(plots.WIDTH, 3.2))
ax.loglog(radii, curves[2], "o-", color=plots.PRIOR, label=r"$b_\ell = \ell^{-2}$, in $B^s_1$")
ax.loglog(radii, curves[1], "s--", color=plots.CONTROL, label=r"$b_\ell = \ell^{-1}$, outside it")
ax.axhline(limit, color=plots.PREDICTION, ls=":", label=r"$\exp(-\|h\|)$ for the first")
ax.set(xlabel=r"radius $\varepsilon$", ylabel="shifted over centred mass")
ax.invert_xaxis()
ax.legend(loc="lower left")
show(
    fig,
    "fig-besov-balls",
    "The mass of a shifted ball relative to the centred one, with 16,384 coefficients. The balls "
    "shrink towards the right.",
    "As the radius shrinks, one ratio levels off at its limit and the other keeps falling.",
)
exponent = besov.log_ball_probability(large, radii[-1]) / np.log(10)
say(f"The smallest centred ball has probability $10^{{{exponent:.0f}}}$.")

# %% [markdown]
# For weak modes the paper needs more. About *any* centre $u$, even a rough draw, the ratio for a
# smooth shift $h$ tends to $R_h(u)$.

# %%

rough = large.draw(rng=rng)
moved, unmoved = (besov.log_ball_probability(large, 3e-3, z) for z in (rough - shifts[2], rough))
claimed = large.log_radon_nikodym(rough, shifts[2])

# %% tags=["hide-input"]
at = "ε = 10⁻³"
checks.asymptotic(
    "The ball ratio's limit", "Lemma 3.9", limit, curves[2][-1], tolerance=0.02, at=at
)
checks.asymptotic(
    "The ball ratio's limit outside $B^s_1$", "Lemma 3.9", 0, curves[1][-1], tolerance=0.02, at=at
)
checks.control(
    "The limit for half the norm", "Lemma 3.9", limit**0.5, curves[2][-1], tolerance=0.02
)
claim = r"About a draw, the log ratio tends to $\log R_h$"
checks.asymptotic(claim, "§3.2", claimed, moved - unmoved, tolerance=0.05, at="ε = 0.003")

# %% [markdown]
# <a id="sec-posterior-balls"></a>
# ### Small balls under the posterior
#
# The misfit $\Phi$ is nearly constant on a small ball, so the posterior masses about $z_1$ and
# $z_2$ should stand in the ratio $\exp(I(z_2) - I(z_1))$. We test this by a route that shares
# nothing with the inversion above: importance sampling from narrower Laplace laws, which land in
# the ball about half the time. The data are eight noisy sine coefficients of the blocks. One centre
# is the MAP, and the other a shrunken copy of it.

# %%
haar = besov.BesovPrior(2048)
few = sines(8, 2048)
observed = few @ blocks(midpoints(2048)) + 0.05 * rng.standard_normal(8)
mode = besov.map_estimate(few, observed, haar, 0.05)
design = haar.size * haar.analysis(few) / 0.05  # from coefficients to data, in units of the noise


def tikhonov(c, share=1.0):
    misfit = np.sum((observed / 0.05 - c @ design.T) ** 2, axis=-1) / 2
    return misfit + share * np.abs(c) @ haar.weights


radius, w = 3e-3, np.arange(1.0, 2049) ** -2
tilt = optimize.brentq(lambda tilt: np.sum(w / (1 + tilt * w)) - radius, 0, 1e9)
xi = rng.laplace(size=(min(draws, 5000), 2048)) / (1 + tilt * w)
xi = xi[np.abs(xi) @ w <= radius]
z1, z2 = mode.coefficients, 0.9 * mode.coefficients
logs = [np.abs(xi) @ (1 + tilt * w) - tikhonov(z + xi / haar.weights) for z in (z1, z2)]
spread = np.linalg.norm(special.softmax(logs[0]) - special.softmax(logs[1]))
measured = special.logsumexp(logs[0]) - special.logsumexp(logs[1])

# %% tags=["hide-input"]
how = {"measured": measured, "error": spread, "tolerance": 0.02}
checks.must("The log ratio is $I(z_2) - I(z_1)$", "§4", tikhonov(z2) - tikhonov(z1), **how)
checks.control(
    "The log ratio needs only half the penalty", "§4", tikhonov(z2, 0.5) - tikhonov(z1, 0.5), **how
)

# %% [markdown]
# Given that ratio, a weak mode is a point at which no shift lowers $I$. We try large and small
# shifts along each of the first 64 wavelets.

# %%
steps = np.vstack([step * np.eye(64, 2048) for step in (-1, -1e-2, -1e-4, 1e-4, 1e-2, 1)])
gains = [np.exp(tikhonov(z) - tikhonov(z - steps)).max() for z in (z1, z2)]

# %% tags=["hide-input"]
how = {"relation": "<=", "tolerance": 1e-8}
checks.must("No shift beats the minimiser's ball", "Theorem 4.3", 1, gains[0], **how)
checks.control("No shift beats the shrunken copy's ball", "Theorem 4.3", 1, gains[1], **how)

# %% [markdown]
# <a id="sec-local-modes"></a>
# ### Strong and local modes
#
# With just two coefficients we can search for the best ball of each radius by quadrature. Its
# centre should tend to the minimiser of $I$. For a linear $G$ the posterior is log-concave, so
# every local mode is global, and descent finds the same one from any start. A nonlinear $G$ can
# have modes that are only local.

# %%
pair = besov.BesovPrior(2)
mixing = np.array([[1.0, 0.4], [0.6, 0.7]])
linear = (lambda u: u @ mixing.T, [1.6, 1.1], lambda u: mixing)
product = (
    lambda u: np.stack([u[..., 0] * u[..., 1], 0.5 * u[..., 0]], axis=-1),
    [2.0, 0.2],
    lambda u: np.array([[u[1], u[0]], [0.5, 0]]),
)


def functional(model, c):
    forward, y, _ = model
    residual = (y - forward(pair.synthesis(c))) / 0.5
    return np.sum(residual**2, axis=-1) / 2 + abs(c) @ pair.weights


def descend(model, start):
    forward, y, jacobian = model
    return besov.map_estimate(forward, y, pair, 0.5, jacobian=jacobian, start=start)


def best_centre(radius):
    p, q = np.meshgrid(midpoints(40) - 0.5, midpoints(41) - 0.5)
    ball = radius * np.stack([p + q, p - q], axis=-1) / (pair.weights * [1, 1 / 4])
    return optimize.fmin(
        lambda c: -special.logsumexp(-functional(linear, c + ball)), [1, 1], xtol=1e-6, disp=False
    )


starts = [(2, 1), (-2, -1), (1, 3), (-1, -3)]
convex, wells = ([descend(model, start) for start in starts] for model in (linear, product))
centres = np.array([best_centre(radius) for radius in (1, 0.5, 0.25, 0.1, 0.03, 1e-3)])
misses = np.linalg.norm(centres - convex[0].coefficients, axis=1)

levels = [np.ptp([each.objective for each in group]) for group in (convex, wells)]

# %% tags=["hide-input"]
how = {"claimed": 0, "tolerance": 0.01}
checks.must(
    "The best centre at ε = 0.001 is the minimiser", "Theorem 4.5", measured=misses[-1], **how
)
checks.control(
    "The best centre at ε = 1 is the minimiser", "Theorem 4.5", measured=misses[0], **how
)
checks.must("Local modes share one $I$ for a linear $G$", "§2", 0, levels[0], tolerance=1e-7)
checks.control("Local modes share one $I$ for a nonlinear $G$", "§2", 0, levels[1], tolerance=1e-7)

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.5))
for ax, model, window in (
    (left, linear, [0.4, 1.4, -0.3, 0.6]),
    (right, product, [-2.4, 2.4, -1.6, 1.6]),
):
    plane = np.stack(np.meshgrid(np.linspace(*window[:2], 181), np.linspace(*window[2:], 181)), -1)
    heights = functional(model, plane)
    drops = np.array([0.05, 0.15, 0.3, 0.6, 1, 1.5]) * (1 if ax is left else 5)
    ax.contour(*plane.T, heights.T, heights.min() + drops, colors=plots.POSTERIOR, linewidths=0.7)
    ax.set(xlabel="$u_1$", ylabel="$u_2$", title="linear $G$" if ax is left else "nonlinear $G$")
best, worst = (pick(wells, key=lambda each: each.objective) for pick in (min, max))
left.plot(*centres.T, "o-", color=plots.PREDICTION, lw=1, label="best centres")
left.plot(*convex[0].coefficients, "*", color=plots.BESOV, ms=13, label="global mode")
right.plot(*best.coefficients, "*", color=plots.BESOV, ms=13)
right.plot(*worst.coefficients, "X", color=plots.CONTROL, ms=9, label="local mode")
fig.legend(loc="outside lower center", ncols=3)
show(
    fig,
    "fig-besov-modes",
    r"Contours of two posteriors. Left: as $\varepsilon$ falls from 1 to 0.001, the best centre "
    "slides onto the crease $u_2 = 0$, where the minimiser lies. Right: descent ends at either of "
    "two modes, depending on its start.",
    "Two contour plots: one peak approached by a path of points, and two peaks of unequal height.",
)

# %% [markdown]
# <a id="sec-log-derivative"></a>
# ### The logarithmic derivative
#
# The slope of the prior's log density along $h$ is $-\sum_\ell \alpha_\ell\,
# \mathrm{sign}(u_\ell)\, h_\ell$, and the posterior's is that less $\partial_h \Phi$. Its mean
# square under the prior is $\sum b_\ell^2$, so it exists for just the admissible shifts.
#
# A smooth density has slope zero at a mode. This one jumps wherever a coefficient is zero, and that
# is where the MAP sits. The right test is by subgradients: the pull of the data on $u_\ell$,
# $-\partial \Phi / \partial u_\ell$, must equal $\alpha_\ell\, \mathrm{sign}(u_\ell)$ on the
# support, and be at most $\alpha_\ell$ in size off it.

# %%
squares = average(small.log_derivative(u, h) ** 2)

pull = (observed / 0.05 - design @ z1) @ design
slopes = np.abs(pull / haar.weights - np.sign(z1))  # along each wavelet, in units of its weight

# %% tags=["hide-input"]
checks.must(r"The slope's mean square is $\sum b_\ell^2$", "§5", np.sum(b**2), **squares)
checks.control(r"The slope's mean square is $\sum |b_\ell|$", "§5", np.sum(b), **squares)
checks.must("The MAP meets the subgradient test", "§5", 0, max(slopes - (z1 == 0)), tolerance=1e-7)
checks.control("Every slope vanishes at the MAP", "§5", 0, slopes.max(), tolerance=1e-7)

# %% [markdown]
# <a id="sec-besov-consistency"></a>
# ## Repeated observations
#
# Observe $G(u^\dagger)$ not once but $r$ times, with fresh noise. The misfits add, and the paper
# proves that the MAP $u_r$ satisfies $G(u_r) \to G(u^\dagger)$. It does not claim that
# $u_r \to u^\dagger$, and eight numbers cannot determine a function. For a linear $G$ the limit is
# instead the exact solution $u^*$ of least Besov norm, which a linear programme finds.
#
# Comparing $I(u_r)$ with $I(u^\dagger)$ gives a bound that must hold at every $r$. In units of the
# noise, $|G(u_r) - G(u^\dagger)|$ is at most twice the length of the mean error plus
# $(2 \|u^\dagger\|_{B^s_1} / r)^{1/2}$.

# %%
true = blocks(midpoints(2048))
clean, repeats = few @ true, 10 ** np.arange(6)
series = clean + 0.05 * rng.standard_normal((repeats[-1], 8))
maps = np.array([besov.map_estimate(few, series[:r], haar, 0.05).u for r in repeats])

scaled = design / haar.weights
parts = optimize.linprog(np.ones(4096), A_eq=np.hstack([scaled, -scaled]), b_eq=clean / 0.05).x
least = haar.synthesis((parts[:2048] - parts[2048:]) / haar.weights)

in_data = np.linalg.norm(maps @ few.T - clean, axis=1)
to_least, to_true = (np.sqrt(np.mean((maps - v) ** 2, axis=1)) for v in (least, true))
bounds = [2 * np.linalg.norm(series[:r].mean(axis=0) - clean) for r in repeats]
bounds += 0.05 * np.sqrt(2 * haar.norm(true) / repeats)

# %% tags=["hide-input"]
checks.must("The data error over its bound", "Theorem 4.7", 1, max(in_data / bounds), relation="<=")
how = {"claimed": 0, "tolerance": 0.01}
checks.asymptotic("$u_r$ tends to $u^*$", "§4.2", measured=to_least[-1], at="r = 10⁵", **how)
checks.control(r"$u_r$ tends to $u^\dagger$", "§4.2", measured=to_true[-1], **how)

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.5))
left.loglog(repeats, to_true, "o-", color=plots.TRUTH, label=r"to the truth $u^\dagger$")
left.loglog(repeats, to_least, "s--", color=plots.PREDICTION, label="to the least norm $u^*$")
left.loglog(repeats, in_data, "^-", color=plots.DATA, label="in the data")
left.set(xlabel="repeats $r$", ylabel="distance of the MAP")
right.plot(x, truth, color=plots.TRUTH, lw=0.8)
right.plot(x, refine(maps[-1]), color=plots.BESOV)
right.plot(x, refine(least), "--", color=plots.PREDICTION, lw=1)
right.set(xlabel="position $x$", ylabel="$u(x)$")
fig.legend(loc="outside lower center", ncols=3)
show(
    fig,
    "fig-besov-repeats",
    "Left: more repeats bring the MAP to the least-norm solution. Right: the MAP from 100,000 "
    "repeats (green), that solution (dashed) and the truth (black).",
    "Two errors fall with the number of repeats, while the distance to the truth levels off.",
)

# %% [markdown]
# <a id="sec-layered-rod"></a>
# ## A nonlinear example: a layered rod
#
# A rod is made of layers with conductivity $e^{u(x)}$. Hold its left end at zero and drive a unit
# flow of heat in at the right. In the steady state the temperature is $\int_0^x e^{-u}$, which we
# read at 32 sensors. Given the Jacobian, `map_estimate` solves a sequence of damped linear
# problems. Its certificate now shows only that the result is stationary, so we try a second start.

# %%
sensors = np.arange(1, 33) / 32
upstream = (midpoints(size) < sensors[:, None]) / size
layers = 1.2 * (abs(x - 0.3) < 0.12) - 0.8 * (abs(x - 0.7) < 0.09)
steady = np.cumsum(np.exp(-layers)) / x.size
readings = np.interp(sensors, x, steady) + 0.002 * rng.standard_normal(32)

# The rate comes from the problem linearised about a uniform rod.
rod = prior.with_rate(besov.choose_rate(-upstream, readings - sensors, prior, 0.002))
layered, second = (
    besov.map_estimate(
        lambda u: upstream @ np.exp(-u),
        readings,
        rod,
        0.002,
        jacobian=lambda u: -upstream * np.exp(-u),
        start=start,
    )
    for start in (None, np.cos(2 * np.pi * midpoints(size)))
)
layered

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3))
left.plot(sensors, upstream @ np.exp(-layered.u), color=plots.BESOV)
left.plot(sensors, readings, "o", color=plots.DATA, ms=3)
left.set(xlabel="position $x$", ylabel="steady temperature")
right.plot(x, np.exp(layers), color=plots.TRUTH, lw=0.8)
right.plot(x, np.exp(refine(layered.u)), color=plots.BESOV)
right.set(xlabel="position $x$", ylabel="conductivity", ylim=(0, None))
show(
    fig,
    "fig-besov-layers",
    "Left: the readings (grey) and their fit. Right: the true conductivity (black) and the MAP.",
    "A rising temperature curve with kinks, and the layered conductivity recovered from it.",
)
same = abs(layered.objective - second.objective) < 1e-6 * layered.objective
verdict = "which suggests, but does not prove, that it is the global minimum"
say(
    f"The two runs end at $I$ = {number(layered.objective, 6)} and {number(second.objective, 6)}. "
    + (f"They agree, {verdict}." if same else "They differ, so at least one mode is only local.")
)

# %% [markdown]
# <a id="sec-deblurring"></a>
# ## Two dimensions: deblurring
#
# A plate that has cooled for a moment is a blurred picture of its initial temperature. The matrix
# of a blur is too large to store, so we pass an operator: the solver needs only its action and its
# adjoint, and tests the one against the other.

# %%
x1, x2 = np.meshgrid(midpoints(side), midpoints(side))
plate = 1.0 * (np.hypot(x1 - 0.35, x2 - 0.62) < 0.2)
plate += 0.6 * ((abs(x1 - 0.7) < 0.16) & (abs(x2 - 0.3) < 0.14))
plate += 0.8 * ((abs(x1 - 0.25) < 0.13) & (abs(x2 - 0.19) < 0.03))


def blur(u):
    return ndimage.gaussian_filter(u.reshape(side, side), 0.02 * side, mode="wrap").ravel()


camera = LinearOperator((side**2, side**2), matvec=blur, rmatvec=blur, dtype=float)
picture = blur(plate).reshape(side, side) + 0.005 * rng.standard_normal((side, side))

flat = besov.BesovPrior((side, side), s=s, wavelet=wavelet)
flat = flat.with_rate(besov.choose_rate(camera, picture, flat, 0.005))
sharp = besov.map_estimate(camera, picture, flat, 0.005)
sharp

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(plots.WIDTH, 2.5), sharey=True)
panels = {"truth": plate, "data": picture, "Besov MAP": sharp.u}
for ax, (name, values) in zip(axes, panels.items(), strict=True):
    image = ax.imshow(values, origin="lower", extent=(0, 1, 0, 1), vmin=-0.1, vmax=1.1)
    ax.set(title=name, xlabel="$x_1$", xticks=[0, 1], yticks=[0, 1])
axes[0].set_ylabel("$x_2$")
fig.colorbar(image, ax=axes, label="temperature", shrink=0.75)
show(
    fig,
    "fig-besov-plate",
    "A plate's initial temperature, its blurred and noisy picture, and the MAP.",
    "Three images of a disc, a square and a bar: sharp, blurred, and restored.",
)
before, after = (np.sqrt(np.mean((values - plate) ** 2)) for values in (picture, sharp.u))
say(
    f"""
    The root-mean-square error is {number(before, 2)} for the picture and {number(after, 2)} for the
    MAP. These wavelets are products of functions of $x_1$ and of $x_2$, so an edge along an axis
    costs fewer coefficients than a curved one.
    """
)

# %% [markdown]
# <a id="sec-besov-table"></a>
# ## All the checks

# %% tags=["remove-input"]
checks.table()

# %% [markdown]
# ## Exercises
#
# **1.** Let $G$ be the identity on $N$ grid values, with noise of standard deviation $\sigma$. Find
# the MAP and the critical rate.
#
# <details><summary>Solution</summary>
#
# The wavelets have mean square 1, so $\Phi = \frac{N}{2\sigma^2} \sum_\ell (y_\ell - u_\ell)^2$ and
# $I$ splits by coefficient. Each $y_\ell$ moves towards zero by $\alpha_\ell \sigma^2 / N$, and
# stops if it gets there. All of them do once
# $\rho \ge N \sigma^{-2} \max_\ell |y_\ell|\, \ell^{\,1/2 - s/d}$.
#
# </details>
#
# **2.** For $d = 1$, find a shift that is admissible although its small balls are negligible beside
# the centred ones. Can that happen for a Gaussian prior?
#
# <details><summary>Solution</summary>
#
# Take $b_\ell = 1/\ell$, the lower curve in [the figure](#fig-besov-balls): $\sum b_\ell^2$ is
# finite and $\sum |b_\ell|$ is not. For a Gaussian prior the ratio tends to
# $\exp(-\sum b_\ell^2 / 2)$, so the two conditions are one.
#
# </details>
#
# **3.** Show that for a linear $G$ with $J$ observations, some MAP has at most $J$ non-zero
# coefficients. How many has a draw from the posterior?
#
# <details><summary>Solution</summary>
#
# With more than $J$, some direction within the support leaves $G(u)$ unchanged. The penalty is
# linear along it, and so constant at a minimum: move until a coefficient reaches zero, and repeat.
# A posterior draw has no zero coefficient, because the posterior has a density with respect to the
# prior. Sparsity belongs to the mode alone.
#
# </details>
#
# ## Rerun this chapter
#
# ```bash
# papermill book/besov_map.ipynb out.ipynb -p wavelet db2 -p n 1e7
# ```
