# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Priors
#
# We want the diffusivity $\theta$, yet we must put a prior on the whole initial profile $f$. How
# much does that choice matter?
#
# The heat paper <cite data-cite="magra2023">(Magra and van Zanten, 2023)</cite> answers that in the
# limit it does not matter at all, provided that the prior learns $f$ faster than $n^{-1/4}$. For a
# prior of regularity $\alpha$ and a truth of smoothness $\beta$, that means
# $\tfrac12 < \alpha < 2\beta - \tfrac12$. In this chapter we build each of the paper's priors and
# one of our own, compute the rates that the paper bounds, and give all six the same simulated data.
# At a finite $n$, two priors that both qualify can disagree.

# %% tags=["parameters"]
theta: float = 0.01  # the true diffusivity θ₀; θ₀T must lie between 0.0001 and 0.5
beta: float = 1.5  # smoothness of the true initial profile
T: float = 1.0  # time of the second profile
n: float = 1e5  # signal-to-noise ratio
m: int = 100  # sine coefficients observed in each profile
alpha: float = 1.0  # regularity of the priors
rate_modes: int = 800  # modes kept when rates are measured; fewer is quicker
seed: int = 0  # seed of the prior draws and the simulated data

# %% tags=["hide-input"]
from heatbvm.notebook import ParameterError, check_parameters

check_parameters(
    globals(),
    theta=(1e-5, 100),
    beta=(0.4, 5),
    T=(1e-4, 1e4),
    n=(1, 1e9),
    m=(5, 1000),
    alpha=(0.3, 4),
    rate_modes=(150, 2000),
)
if not 1e-4 <= round(theta * T, 12) <= 0.5:
    raise ParameterError(f"theta * T must be from 0.0001 to 0.5, got {theta * T:g}")

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import heatbvm as hb
from heatbvm import plots
from heatbvm.notebook import Checks, number, record, say, show, table

plots.use_style()
warnings.simplefilter("ignore", hb.BoundsWarning)  # the text reports a bound that matters
checks = Checks()
rng = np.random.default_rng(seed)
x = hb.grid(149)


def portrait(prior, name, title, alt):
    """Draw five paths of a prior beside its covariance function."""
    if isinstance(prior, hb.SeriesPrior):
        sines = hb.to_grid(np.eye(1000), x.size)
        kernel = sines.T * prior.variances(1000) @ sines
    else:
        kernel = prior.kernel(x[:, None], x)
    paths = rng.multivariate_normal(np.zeros(x.size), kernel, size=5, method="eigh")
    fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.4), width_ratios=[3, 2])
    left.plot(x, paths.T, color=plots.PRIOR, lw=1.2)
    left.set(xlabel="position $x$", ylabel="$f(x)$", xlim=(0, 1))
    image = right.imshow(kernel, origin="lower", extent=(0, 1, 0, 1))
    right.set(xlabel="$s$", ylabel="$t$", xticks=[0, 1], yticks=[0, 1])
    fig.colorbar(image, shrink=0.9)
    caption = f"{title}: five draws, and the covariance of $f(s)$ and $f(t)$."
    show(fig, f"fig-prior-{name}", caption, alt)


def panels(xlabel, ylabel, share=True):
    """A figure with a titled panel for each prior."""
    fig, axes = plt.subplots(2, 3, figsize=(plots.WIDTH, 4.4), sharex=share, sharey=share)
    for ax, name in zip(axes.flat, priors, strict=True):
        ax.set_title(name)
        ax.tick_params(which="minor", labelbottom=False)
    fig.supxlabel(xlabel)
    fig.supylabel(ylabel)
    return fig, dict(zip(priors, axes.flat, strict=True))


def legend_above(fig, ax):
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def listed(names):
    *rest, last = names
    return f"{', '.join(rest)} and {last}" if rest else last


# %% [markdown]
# ## Six priors
#
# Every prior here is a centred Gaussian process on $[0, 1]$, so its covariance function says all
# there is to say. *Regularity $\alpha$* means that its draws have every smoothness below $\alpha$.
# Brownian motion has $\alpha = \tfrac12$, and each integration adds one.
#
# <a id="example-series"></a>
# ### The sine series
#
# Heat flow acts on each sine $e_k(x) = \sqrt2 \sin(k\pi x)$ separately. The simplest prior
# (the paper's Example 3.1) does the same:
#
# $$
# f = \sum_{k \ge 1} \sigma_k Z_k e_k, \qquad \sigma_k = (k+1)^{-1/2-\alpha},
# $$
#
# with independent standard normal $Z_k$. This is the prior of the paper's simulations. Its draws
# vanish at both ends, as the rod's temperature does.

# %%
priors = {"series": hb.SeriesPrior(alpha)}

# %% tags=["remove-input"]
portrait(
    priors["series"],
    "series",
    "The series prior",
    "Five random curves pinned to zero at both ends, and a covariance that is largest mid-rod.",
)

# %% [markdown]
# <a id="example-brownian"></a>
# ### Integrated Brownian motion and Riemann-Liouville
#
# Integrate a Brownian motion $B$ a whole number of times, $j$, and the result has regularity
# $j + \tfrac12$. It also starts at zero with $j$ zero derivatives, which no data could undo, so
# Example 3.2 adds a random polynomial of degree $j$. The Riemann-Liouville process allows any
# $\alpha > 0$ by making the integral fractional:
#
# $$
# f(x) = \sum_{i=0}^{\lfloor\alpha\rfloor} Z_i x^i
#   + \int_0^x \frac{(x-u)^{\alpha-1/2}}{\Gamma(\alpha+\frac12)}\, dB(u).
# $$
#
# The paper mentions this process without giving a formula, so the degree
# $\lfloor\alpha\rfloor$ is our choice. It has two merits. At $\alpha = j + \tfrac12$ it gives
# exactly the integrated Brownian motion of order $j$. And it is the least degree that leaves no
# gap: the power $x^i$ is the fractional integral of a multiple of $x^{i-\alpha-1/2}$, which is
# square integrable only if $i > \alpha$, so the polynomial has to supply the powers up to
# $\lfloor\alpha\rfloor$.

# %%
priors["integrated BM"] = hb.IntegratedBrownianPrior(order=int(alpha))
priors["Riemann-Liouville"] = hb.RiemannLiouvillePrior(alpha)

# %% tags=["remove-input"]
portrait(
    priors["integrated BM"],
    "brownian",
    f"Integrated Brownian motion of order {int(alpha)}, for which α = {int(alpha) + 0.5}",
    "Five random curves with free ends, and a covariance that grows along the rod.",
)
portrait(
    priors["Riemann-Liouville"],
    "riemann-liouville",
    f"The Riemann-Liouville process with α = {number(alpha)}",
    "Five random curves with free ends, and a covariance that grows along the rod.",
)

# %% [markdown]
# <a id="example-matern"></a>
# ### Matérn
#
# A stationary prior treats all parts of the rod alike. Example 3.3 takes the one with spectral
# density $(1+\omega^2)^{-1/2-\alpha}$, whose covariance at lag $h$ is
#
# $$
# \frac{2\sqrt\pi}{\Gamma(\alpha+\frac12)} \Big(\frac h2\Big)^{\alpha} \mathrm{K}_\alpha(h),
# $$
#
# where $\mathrm{K}_\alpha$ is the modified Bessel function. We keep this normalisation, so the
# variance is not 1 and the length scale is the length of the rod.

# %%
priors["Matérn"] = hb.MaternPrior(alpha)

# %% tags=["remove-input"]
portrait(
    priors["Matérn"],
    "matern",
    f"The Matérn process with α = {number(alpha)}",
    "Five random curves at different levels, and a covariance that fades away from the diagonal.",
)

# %% [markdown]
# <a id="example-squared-exponential"></a>
# ### The rescaled squared exponential
#
# The covariance $\exp(-(s-t)^2/l^2)$ gives analytic draws, far too smooth for a rough truth.
# Example 3.4 makes up for that by shortening the length scale as the data improve,
# $l = n^{-1/(1+2\alpha)}$. The prior then learns as if it had regularity $\alpha$, up to a
# logarithm.

# %%
priors["squared exp."] = hb.SquaredExponentialPrior.rescaled(n, alpha)

# %% tags=["remove-input"]
portrait(
    priors["squared exp."],
    "squared-exponential",
    f"The squared exponential with length scale {number(priors['squared exp.'].length_scale, 2)}, "
    f"at {x.size} points",
    "Five oscillating curves, and a covariance that forms a ridge along the diagonal.",
)

# %% [markdown]
# ### A kernel of your own
#
# The last four priors do not know that the ends of the rod are held at zero. We can build that in
# by conditioning a stationary process, here a Matérn with a shorter length scale, on
# $f(0) = f(1) = 0$. `KernelPrior` takes any covariance function that is smooth away from $s = t$.
# Stating its regularity is optional, and gives it a rate and a zone.


# %%
def free(s, t):
    lag = np.abs(s - t) / 0.2
    return (1 + lag) * np.exp(-lag)


def zero_at(end, C):
    return lambda s, t: C(s, t) - C(s, end) * C(end, t) / C(end, end)


pinned = zero_at(1, zero_at(0, free))
priors["own kernel"] = hb.KernelPrior(pinned, alpha=1.5)

# %% tags=["remove-input"]
portrait(
    priors["own kernel"],
    "own",
    "A stationary process with α = 1.5, pinned at both ends",
    "Five smooth curves pinned to zero at both ends, and a covariance that is largest mid-rod.",
)

# %% [markdown]
# ## From a kernel to sine coefficients
#
# The data are sine coefficients, so what the posterior needs from a covariance function $C$ is
# the matrix
#
# $$
# \Sigma_{jk} = \int_0^1\!\!\int_0^1 C(s,t)\, e_j(s)\, e_k(t)\, ds\, dt .
# $$
#
# A plain grid does this badly: the sines oscillate, and $C$ has a kink or a cusp along $s = t$.
# The library takes one of three routes, each accurate to near rounding.
#
# - **Stationary priors.** With the lag $h = s - t$ as one variable, the integral over the other is
#   elementary. The whole matrix follows from the Fourier integrals of $C(h)$ and $(1-h)\,C(h)$.
# - **Riemann-Liouville.** The covariance of the fractional integral satisfies
#   $(\partial_s + \partial_t)\,C = \rho(s)\,\rho(t)$, where
#   $\rho(t) = t^{\alpha-1/2}/\Gamma(\alpha+\frac12)$. Integration by parts leaves only Fourier
#   integrals of $\rho$, of the edge $C(1, \cdot)$, and of both times $t$.
# - **Any other kernel.** The square is cut along the diagonal and into panels, which are refined
#   until the result settles.
#
# All three use Gauss rules, graded towards each singularity. In the first two, a fast Fourier
# transform over the panels serves every frequency at once.
#
# One case can be done by hand. Integrated Brownian motion of order 0 has $C = 1 + s \wedge t$. It
# is a Brownian bridge, whose coefficients are independent with variances $(\pi k)^{-2}$, plus a
# random constant and a random multiple of $x$. We test two routes against that, and the stationary
# route against the general one. The control is wrong on purpose, to show that the test can fail.

# %%
k = np.arange(1, m + 1)
constant, line = np.sqrt(2) / (np.pi * k) * np.array([1 - (-1.0) ** k, -((-1.0) ** k)])
by_hand = np.diag((np.pi * k) ** -2) + np.outer(constant, constant) + np.outer(line, line)

fractional = hb.IntegratedBrownianPrior(order=0).covariance(m)
general = hb.KernelPrior(lambda s, t: 1 + np.minimum(s, t)).covariance(m)
stationary = hb.MaternPrior(alpha=0.5).covariance(m)
exponential = hb.KernelPrior(lambda s, t: np.pi * np.exp(-np.abs(s - t))).covariance(m)

# %% tags=["hide-input"]
for check, claim, place, difference in [
    (checks.must, "the fractional route", "Example 3.2", fractional - by_hand),
    (checks.must, "the general route", "Example 3.2", general - by_hand),
    (checks.must, "the stationary route", "Example 3.3", stationary - exponential),
    (checks.control, "keeping only the diagonal", "Example 3.2", np.triu(by_hand, 1)),
]:
    check(f"Largest error of {claim}", place, 0, np.abs(difference).max(), tolerance=1e-12)

# %% [markdown]
# Here are the six matrices, scaled to correlations, and their eigenvalues. `prior.draw(m)` draws
# coefficients with this covariance.

# %%
covariances = {name: prior.covariance(m) for name, prior in priors.items()}
spectra = {name: prior.spectrum(m) for name, prior in priors.items()}

# %% tags=["hide-input"]
shown = min(m, 16)
fig, axes = panels("mode $k$", "mode $j$")
for name, ax in axes.items():
    block = covariances[name][:shown, :shown]
    correlation = block / np.sqrt(np.outer(block.diagonal(), block.diagonal()))
    edges = np.arange(shown + 1) + 0.5
    image = ax.pcolormesh(edges, edges, correlation, cmap=plots.DIVERGING, vmin=-1, vmax=1)
    ax.set(aspect="equal", xticks=[1, shown], yticks=[1, shown], ylim=(shown + 0.5, 0.5))
fig.colorbar(image, ax=list(axes.values()), label="correlation", shrink=0.7)
show(
    fig,
    "fig-prior-correlations",
    f"Correlations among the first {shown} sine coefficients. Under a prior that is symmetric "
    "about the middle of the rod, odd modes are independent of even ones.",
    "Six correlation matrices. The series prior's is diagonal; the others show chequered patterns.",
)

fig, axes = panels("index $k$", "variance")
for name, ax in axes.items():
    values = spectra[name][0]
    resolved = values > 1e-14 * values[0]
    ax.loglog(k, covariances[name].diagonal(), ".", color=plots.DATA, label=r"$\Sigma_{kk}$")
    ax.loglog(k[resolved], values[resolved], color=plots.PRIOR, label="eigenvalues")
    slope = k ** (-1.0 - 2 * priors[name].alpha)
    ax.loglog(k, slope, "--", color=plots.PREDICTION, lw=1.2, label=r"$k^{-1-2\alpha}$")
ax.set_ylim(bottom=max(ax.get_ylim()[0], 1e-14), top=20)
legend_above(fig, ax)
show(
    fig,
    "fig-prior-spectra",
    r"The eigenvalues of $\Sigma$, largest first, and its diagonal. Eigenvalues lost to rounding "
    "are left out.",
    "Six log-log plots of decaying eigenvalues and diagonal entries beside a power law.",
)

# %% [markdown]
# Regularity shows in the eigenvalues, which in the end fall like $k^{-1-2\alpha}$. The squared
# exponential is the exception: it is level up to about $k = 1/l$ and then collapses.
#
# Regularity need *not* show in the diagonal. A draw that is not zero at an end has sine
# coefficients of size $1/k$, however smooth it is, and they all move with that one end value.
# Hence the strong correlations. Keeping only the diagonal would turn such a prior into one as
# rough as Brownian motion, so the library always uses the full matrix.
#
# <a id="sec-concentration"></a>
# ## The concentration function
#
# A prior learns $f_0$ quickly if it puts enough mass near $f_0$. For a Gaussian prior $\pi_f$,
# the negative logarithm of the mass within a distance $\varepsilon$ is governed by
#
# $$
# \varphi_{f_0}(\varepsilon)
#   = \underbrace{\inf_{\|h - f_0\| \le \varepsilon} \|h\|_{\mathbb H}^2}_{\text{approximation}}
#   \;\underbrace{\vphantom{\inf_{\|}}-\log \pi_f(\|f\| \le \varepsilon)}_{\text{small ball}} .
# $$
#
# Here $\mathbb H$ is the prior's reproducing kernel Hilbert space (RKHS). If $\Sigma$ has
# eigenvalues $\sigma_i^2$, and $h$ has coordinates $h_i$ along its eigenvectors, then
# $\|h\|_{\mathbb H}^2 = \sum h_i^2/\sigma_i^2$. The first term is the price of moving the prior's
# centre to $f_0$, and is high for a prior that is too smooth. The second is the price of staying
# close to the centre, and is high for one that is too rough.
#
# The paper bounds both terms; we compute them. A Lagrange multiplier $\tau$ gives the best
# $h_i = f_{0,i}\,\sigma_i^2/(\sigma_i^2 + \tau)$, and the small-ball probability comes from
# inverting the Laplace transform of $\sum \sigma_i^2 Z_i^2$. The data can pay $n\varepsilon^2$, so
# the posterior contracts at the rate $\varepsilon_n$ that solves
# $\varphi_{f_0}(\varepsilon) = n\varepsilon^2$.

# %%
long_f0, series = hb.power_law(beta, rate_modes), priors["series"]
epsilon_n = hb.contraction_rate(long_f0, series, n)
radii = epsilon_n * np.geomspace(0.1, 10, 41)
terms = [hb.concentration_function(long_f0, series, radius) for radius in radii]

# %% tags=["hide-input"]
fig, ax = plt.subplots()
for term, label, style in [
    ("phi", r"$\varphi_{f_0}(\varepsilon)$", "-"),
    ("small_ball", "small ball", "--"),
    ("approximation", "approximation", ":"),
]:
    ax.loglog(radii, [getattr(t, term) for t in terms], style, color=plots.PRIOR, label=label)
ax.loglog(radii, n * radii**2, color=plots.DATA, label=r"$n\varepsilon^2$")
budget = n * epsilon_n**2
ax.plot(epsilon_n, budget, "o", color=plots.TRUTH, label=r"$\varepsilon_n$")
ax.set(xlabel=r"radius $\varepsilon$", ylabel="price", ylim=(budget / 100, budget * 100))
ax.tick_params(which="minor", labelbottom=False)
legend_above(fig, ax)
show(
    fig,
    "fig-concentration",
    f"The concentration function of the series prior on {rate_modes} modes, and its two terms. "
    rf"At $n$ = {number(n)} it meets $n\varepsilon^2$ at $\varepsilon_n$ = {number(epsilon_n, 3)}.",
    "A falling curve and its two parts on log-log axes, crossed by a rising line at the rate.",
)

# %% [markdown]
# ### The rate, measured
#
# The small-ball term grows like $\varepsilon^{-1/\alpha}$. The approximation term grows like
# $\varepsilon^{-(1+2\alpha-2\beta)/\beta}$, or stays bounded if $\beta > \alpha + \tfrac12$.
# The larger one wins, which gives the paper's rate,
#
# $$
# \varepsilon_n \asymp n^{-r}, \qquad r = \frac{\alpha \wedge \beta}{1 + 2\alpha}.
# $$
#
# Measuring $r$ takes some care. The library's $\varphi$ belongs to the prior on the coefficients
# that it is given, and a prior on finitely many coefficients ends up learning at nearly the
# parametric rate $n^{-1/2}$. The data resolve about $n^{1/(1+2\alpha)}$ modes, so we stop at the
# $n$ that resolves a sixth of `rate_modes`, or at $10^9$ if that is sooner. We take the slope
# over the last decade, and then take it again with half the modes to see whether the cut matters.


# %%
def rate(name, n, modes):
    prior = priors[name]
    if name == "squared exp.":
        prior = prior.rescaled(n, alpha)
    try:
        return hb.contraction_rate(hb.power_law(beta, modes), prior, n)
    except ValueError:  # refused: φ would depend on variances that are lost to rounding
        return np.nan


curves, rates = {}, pd.DataFrame(index=list(priors))
for name, prior in priors.items():
    ladder = min((rate_modes / 6) ** (1 + 2 * prior.alpha), 1e9) * np.logspace(-3, 0, 4)
    full = np.array([rate(name, step, rate_modes) for step in ladder])
    half = np.array([rate(name, step, rate_modes // 2) for step in ladder[-2:]])
    curves[name] = ladder, full
    rates.loc[name, ["α", "largest $n$"]] = prior.alpha, ladder[-1]
    rates.loc[name, "paper's $r$"] = prior.rate_exponent(beta)
    rates.loc[name, "measured"] = np.log10(full[-2] / full[-1])
    rates.loc[name, "half the modes"] = np.log10(half[0] / half[1])

# %% tags=["hide-input"]
fig, axes = panels("signal-to-noise ratio $n$", r"rate $\varepsilon_n$")
for name, ax in axes.items():
    ladder, full = curves[name]
    power = ladder ** -priors[name].rate_exponent(beta)
    if (known := np.isfinite(full)).any():
        power *= (full / power)[known][-1]
    ax.loglog(ladder, full, "o", color=plots.PRIOR, ms=6, label="computed")
    ax.loglog(ladder, power, "--", color=plots.PREDICTION, lw=1.2, label="the paper's slope $-r$")
legend_above(fig, ax)
show(
    fig,
    "fig-rates",
    "The contraction rate under each prior, with the paper's slope drawn through the last point.",
    "Six log-log plots in which the computed rate falls with n beside a dashed straight line.",
)
table(rates, digits=3)

# %% tags=["remove-input"]
moved = (rates["measured"] - rates["half the modes"]).abs().max()
excess = (rates["measured"] - rates["paper's $r$"]).dropna()
sentences = [
    f"The most that halving the modes moves a slope is {number(moved, 2)}, "
    + (
        "so the truncation does not drive them."
        if moved < 0.02
        else "which is enough to matter: raise `rate_modes` before you trust the second decimal."
    )
]
for chosen, verb in [
    (excess.abs() <= 0.03, "The measured exponent is within 0.03 of $r$"),
    (excess > 0.03, "The exponent exceeds $r$ by more than 0.03"),
    (excess < -0.03, "The exponent falls more than 0.03 short of $r$"),
]:
    if chosen.any():
        sentences.append(f"{verb} for {listed(excess.index[chosen])}".rstrip(".") + ".")
if rates.isna().any(axis=None):
    sentences.append("A dash marks a rate that rounding puts out of reach.")
say(" ".join(sentences))

# %% [markdown]
# A gap at these $n$ does not contradict a statement about the limit. While both terms of $\varphi$
# matter, the slope is a blend of their two exponents, and the constants decide how long that
# lasts. For the squared exponential, the paper's rate has a further factor $\log n$, which we left
# out of the dashed line. And we gave $\beta$ the same meaning for every prior, which
# [the paper does not](#erratum-smoothness).
#
# ## Is $\gamma$ in the RKHS?
#
# The theorem asks the same of the least favourable direction $\gamma$ as of $f_0$, namely
# $\varphi_\gamma(\varepsilon_n) \le n\varepsilon_n^2$. The small-ball term is shared, so only the
# approximation term is new. If $\gamma \in \mathbb H$, that term levels off at
# $\|\gamma\|_{\mathbb H}^2$ as $\varepsilon \to 0$, and the condition costs nothing in the limit.
#
# Sweeping the multiplier $\tau$ traces the whole curve. We stop it before it reaches the
# eigenvalues that the truncation or rounding would spoil. To judge whether a curve has levelled
# off, we ask what share of the final price went on the last step, a threefold gain in accuracy.

# %%
gamma = hb.least_favourable_direction(theta, long_f0, T)


def approximation_curve(g, values, vectors):
    """‖h − g‖/‖g‖ and the squared RKHS norm, for the best approximations h."""
    squares = (g if vectors is None else g @ vectors) ** 2
    floor = max(values[rate_modes // 3], 1e-13 * values[0])
    tau = np.geomspace(values[0], floor, 80)[:, None]
    distance = np.sqrt((tau / (values + tau)) ** 2 @ squares / squares.sum())
    return distance, values / (values + tau) ** 2 @ squares


prices = {}
for name, prior in priors.items():
    spectrum = prior.spectrum(rate_modes)
    prices[name] = [approximation_curve(g, *spectrum) for g in (gamma, long_f0)]

# %% tags=["hide-input"]
fig, axes = panels("distance, relative to the function's norm", r"least $\|h\|_{\mathbb{H}}^2$")
for name, ax in axes.items():
    ax.loglog(*prices[name][0], color=plots.PREDICTION, label=r"approximating $\gamma$")
    ax.loglog(*prices[name][1], "--", color=plots.TRUTH, lw=1.2, label="approximating $f_0$")
ax.set_xlim(1, max(ax.get_xlim()[0], 1e-7))
legend_above(fig, ax)
show(
    fig,
    "fig-rkhs",
    r"The price of approximating $\gamma$ and $f_0$ ever more closely, from left to right. A "
    "function is in the RKHS if its curve levels off for good.",
    "Six log-log plots of RKHS norm against accuracy, for the least favourable direction and "
    "for the truth.",
)

# %% tags=["remove-input"]
growth = {}
for name, ((distance, price), _) in prices.items():
    earlier = np.interp(-np.log(3 * distance[-1]), -np.log(distance), price)
    growth[name] = {
        "closest relative distance": distance[-1],
        r"$\Vert h\Vert_{\mathbb H}^2$ there": price[-1],
        "share of the last step, %": round(100 * (1 - earlier / price[-1]), 2),
    }
growth = pd.DataFrame(growth).T
table(growth, digits=3)
level = growth.index[growth.iloc[:, -1] < 1]
say(
    rf"For {listed(level)}, the price of $\gamma$ has levelled off: the last step adds under 1%."
    if len(level)
    else r"Here the price of $\gamma$ still grows by 1% or more under every prior."
)

# %% [markdown]
# No finite computation decides membership, but a short argument does. The coefficients of $\gamma$
# fall like $e^{-2\theta_0\pi^2Tk^2}$, so it is infinitely smooth, and it vanishes at both ends.
# The RKHS of each prior of finite regularity asks only for $\alpha + \tfrac12$ derivatives, with
# at most conditions at the ends that $\gamma$ meets. All five contain $\gamma$.
#
# The squared exponential's does not, however level its curve may look. Every member of that space
# extends to an analytic function that is square integrable on the whole line, and the only
# analytic extension of $\gamma$ is periodic. This is why Example 3.4 approximates $\gamma$
# instead, at a price of order $1/l$, which $n\varepsilon_n^2$ can pay.
#
# <a id="sec-zone"></a>
# ## The zone
#
# One condition is left: $n\varepsilon_n^4 \to 0$, or $r > \tfrac14$. A prior rougher than the
# truth has $r = \alpha/(1+2\alpha)$, which needs $\alpha > \tfrac12$. A smoother one has
# $r = \beta/(1+2\alpha)$, which needs $\alpha < 2\beta - \tfrac12$. We call this range the *zone*.
# To estimate $f$ at the best rate we would need $\alpha = \beta$; for $\theta$ there is slack.

# %%
low, high = hb.Prior.zone(beta)
inside = [name for name, prior in priors.items() if prior.in_zone(beta)]

# %% tags=["hide-input"]
top = max(high, alpha, 2) + 1
alphas, betas = np.linspace(0.01, top, 300), np.array([0.5, top])
used = sorted({prior.alpha for prior in priors.values()})
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.1))
exponents = [hb.SeriesPrior(a).rate_exponent(beta) for a in alphas]
left.plot(alphas, exponents, color=plots.PREDICTION)
left.axhline(0.25, color=plots.DATA, ls=":")
left.axvspan(low, max(low, high), color=plots.DATA, alpha=0.2, lw=0)
left.plot(used, [hb.SeriesPrior(a).rate_exponent(beta) for a in used], "o", color=plots.PRIOR)
left.set(xlabel=r"prior regularity $\alpha$", ylabel="exponent $r$", xlim=(0, top), ylim=(0, 0.5))
right.fill_between(betas, 0.5, 2 * betas - 0.5, color=plots.DATA, alpha=0.2, lw=0, label="zone")
right.plot([0, top], [0, top], "--", color=plots.DATA, lw=1.2, label=r"$\alpha = \beta$")
right.plot([beta] * len(used), used, "o", color=plots.PRIOR, label="our priors")
right.set(xlabel=r"truth's smoothness $\beta$", ylabel=r"prior regularity $\alpha$")
right.set(xlim=(0, max(3, beta + 1)), ylim=(0, top))
legend_above(fig, right)
show(
    fig,
    "fig-zone",
    f"Left: the exponent of the rate at β = {number(beta)}, and the threshold ¼ (dotted). "
    "Right: the zone for every β.",
    "An exponent that rises and then falls with alpha, and a wedge in the plane of beta and alpha.",
)

# %% tags=["remove-input"]
if low < high:
    members = {0: "none of our priors", 6: "all six priors"}.get(len(inside)) or listed(inside)
    say(f"At β = {number(beta)} the zone is ½ < α < {number(high)}. It holds {members}.")
else:
    say(f"At β = {number(beta)} the zone is empty: no prior learns so rough a truth fast enough.")

# %% [markdown]
# The zone is a sufficient condition. [Simulations](simulations.ipynb) asks what happens outside it.
#
# <a id="erratum-smoothness"></a>
# ### Which smoothness?
#
# The inequality is the same in all four examples, but $\beta$ is not. For the series prior it is
# Sobolev smoothness in the sine basis, $\sum k^{2\beta} f_{0,k}^2 < \infty$. For the others it is
# Hölder smoothness, which looks at the worst point of the rod.
#
# The two differ for the paper's own truth, $f_{0,k} = k^{-2}$, to which it assigns
# $\beta = \tfrac32$. At exactly $\tfrac32$ the sum is the harmonic series, so it has every
# $\beta < \tfrac32$. That is harmless, because the zone is open. More notably, its derivative sums
# to $-\sqrt2\,\pi \log(2\sin(\pi x/2))$, so near the left end
#
# $$
# f_0(x) \approx \sqrt2\,\pi x\,\big(1 - \log \pi x\big).
# $$
#
# We check both on the paper's truth, whatever this chapter's parameters are.

# %%
paper_f0 = hb.power_law(1.5, 10**6)
modes = np.arange(1.0, paper_f0.size + 1)
sobolev = {s: np.cumsum(modes ** (2 * s) * paper_f0**2) for s in (1.25, 1.4, 1.5)}

near = hb.grid(9999)[:5000]
chord = hb.to_grid(paper_f0, 9999)[:5000] / near  # bounded if f₀ is Lipschitz at 0
expansion = np.sqrt(2) * np.pi * (1 - np.log(np.pi * near))

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.0))
cuts = np.unique(np.geomspace(1, modes.size, 100).astype(int))
for (s, sums), colour in zip(sobolev.items(), plots.sequence(3), strict=True):
    left.semilogx(cuts, sums[cuts - 1], color=colour, label=rf"$\beta$ = {s}")
left.set(xlabel="modes summed", ylabel=r"$\sum k^{2\beta} f_{0,k}^2$")
left.legend()
right.semilogx(near, chord, color=plots.TRUTH, lw=3, label="computed")
right.semilogx(near, expansion, "--", color=plots.PREDICTION, label="expansion")
right.set(xlabel="position $x$", ylabel="$f_0(x)/x$")
right.legend()
show(
    fig,
    "fig-smoothness",
    "The smoothness of the paper's truth. Left: its Sobolev sum converges only below β = 3/2. "
    "Right: its slope at the left end is infinite.",
    "Partial sums, of which the top one grows without limit, and a ratio that grows as x shrinks.",
)
last_decade = sobolev[1.5][-1] - sobolev[1.5][10**5 - 1]
checks.erratum(
    "At β = 3/2 the sum converges, so modes 10⁵ to 10⁶ add next to nothing",
    "§4",
    0,
    last_decade,
    tolerance=0.01,
)
checks.must(
    "At $x = 10^{-4}$, $f_0(x)/x$ follows the expansion",
    "§4",
    expansion[0],
    chord[0],
    tolerance=1e-3,
)

# %% [markdown]
# So this truth is Hölder smooth only for $\beta < 1$. Examples 3.2 to 3.4 then promise it the
# narrower zone $\tfrac12 < \alpha < \tfrac32$, which just leaves out once-integrated Brownian
# motion. Elsewhere in this book, $\beta$ and the zone are meant in the Sobolev sense. That is
# the paper's condition for the series prior, and only a guide for the others.
#
# <a id="erratum-spectral-measure"></a>
# ### Which stationary priors?
#
# Example 3.4 ends by extending its result to any rescaled stationary process whose spectral measure
# has an exponential moment. That condition makes the draws smooth, but nothing in it makes them
# rich. A point mass at zero has every moment, and its draws are constants, at any length scale.
# No constant is near $f_0$, so $\varphi_{f_0}$ is infinite at small radii.

# %%
flat = hb.KernelPrior(lambda s, t: 1.0)
rank = np.linalg.matrix_rank(flat.covariance(m))

mean_level = paper_f0[::2] @ (2 * np.sqrt(2) / (np.pi * modes[::2]))  # ∫f₀
gap = np.sqrt(paper_f0 @ paper_f0 - mean_level**2)

# %% tags=["hide-input"]
checks.erratum(
    f"Distance from the paper's $f_0$ to the draws of this prior, whose $\\Sigma$ has rank {rank}",
    "Example 3.4",
    0,
    gap,
    tolerance=0.01,
)

# %% [markdown]
# The example's argument divides by the spectral density at low frequencies. It goes through once
# we also ask for a density that is bounded below near zero, as the squared exponential's is.
#
# ## Six posteriors from one data set
#
# Now we simulate one pair of profiles and give it to every prior, with $\theta$ uniform between
# $\theta_0/10$ and $10\theta_0$. The theorem's normal limit depends on the data but not on the
# prior, so it is the same curve in every panel.

# %%
f0, bounds = hb.power_law(beta, m), (theta / 10, theta * 10)
data = hb.simulate(theta, f0, n, T, rng=seed)
limit = hb.normal_limit(data, theta, f0)
posteriors = {name: hb.posterior(data, p, bounds=bounds) for name, p in priors.items()}

# %% tags=["hide-input"]
ends = {name: post.interval(0.9995) for name, post in posteriors.items()}
everything = np.clip([*ends.values(), limit.interval(0.9995)], *bounds)
together = bool(np.ptp(everything) < 20 * max(np.ptp(pair) for pair in everything))
fig, axes = panels(r"relative error $(\theta - \theta_0)/\theta_0$, in %", "density", together)
for name, ax in axes.items():
    window = everything if together else ends[name]
    values = np.linspace(np.min(window), np.max(window), 1000)
    percent, density = 100 * (values / theta - 1), posteriors[name].pdf(values) * theta / 100
    ax.plot(percent, density, color=plots.POSTERIOR, label="posterior")
    ax.plot(percent, limit.pdf(values) * theta / 100, "--", color=plots.LIMIT, label="normal limit")
    ax.axvline(0, color=plots.TRUTH, lw=1, label="truth")
    if not together:
        ax.set_xlim(percent[0], percent[-1])
    ax.locator_params(axis="x", nbins=3 if together else 2)
legend_above(fig, ax)
show(
    fig,
    "fig-prior-posteriors",
    f"The posterior of θ under each prior, from one simulated data set with $n$ = {number(n)}."
    + ("" if together else " They lie so far apart that each panel has its own axes."),
    "Six posterior densities, each beside the same dashed normal curve and a line at the truth.",
)

summary = pd.DataFrame(
    {
        name: {
            "mean": post.mean(),
            "sd": post.std(),
            "shift": round((post.mean() - limit.mean()) / limit.std(), 3),
            "distance": hb.total_variation(post, limit),
            "error in $f$": np.linalg.norm(post.f.mean() - f0),
        }
        for name, post in posteriors.items()
    }
).T
table(summary.round({"distance": 3}))

# %% tags=["remove-input"]
distance = summary["distance"]
nearest, farthest = distance.idxmin(), distance.idxmax()
if distance.max() < 0.05:
    verdict = "At this $n$ the choice of prior hardly matters for θ."
elif distance.min() < 0.05:
    verdict = "So at this $n$ some priors have been forgotten, and others have not."
else:
    verdict = "At this $n$ none of the six posteriors is within 0.05 of the limit."
say(
    f"""
    The *shift* is from the limit's centre to the posterior mean, in standard deviations of the
    limit. The *distance* is total variation, from 0 to 1, and runs from {distance[nearest]:.3f}
    ({nearest}) to {distance[farthest]:.3f} ({farthest}). {verdict}
    """
)
low_ends, high_ends = np.array([post.interval(0.95) for post in posteriors.values()]).T
if (cut := summary.index[(low_ends < theta / 7) | (high_ends > theta * 7)]).size:
    which = "every prior" if cut.size == len(priors) else listed(cut)
    say(f"For {which}, the posterior reaches an end of the range of θ, which shapes it.")

# %% [markdown]
# The zone speaks only of exponents. At a finite $n$, amplitude counts too: a prior whose
# eigenvalues are small shrinks $f$ hard, and $\theta$ then moves to make up for it. Every prior
# takes a `scale` for this reason, and the second exercise tries it.
#
# The same objects hold the posterior of $f$, with $\theta$ integrated out. We plot its error,
# since with good data the profiles themselves are too close to tell apart.

# %%
points = 299
truth = hb.to_grid(f0, points)
errors, bands = {}, {}
for name, post in posteriors.items():
    errors[name] = hb.to_grid(post.f.mean(), points) - truth
    bands[name] = np.array(post.f.band(points, 0.95)) - truth

# %% tags=["hide-input"]
fig, axes = panels("position $x$", "$f(x) - f_0(x)$")
along = hb.grid(points)
for name, ax in axes.items():
    ax.plot(along, errors[name], color=plots.POSTERIOR, lw=1, label="posterior mean")
    ax.fill_between(along, *bands[name], color=plots.POSTERIOR, alpha=0.2, lw=0, label="95% band")
    ax.axhline(0, color=plots.TRUTH, lw=1, label="truth")
    ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
legend_above(fig, ax)
show(
    fig,
    "fig-prior-profiles",
    f"The posterior of the first {m} modes of $f$, less the truth, with pointwise 95% bands.",
    "Six error curves along the rod, each inside a shaded band, beside a line at zero.",
)

# %% tags=["remove-input"]
held = pd.Series({name: np.mean((band[0] <= 0) & (band[1] >= 0)) for name, band in bands.items()})
miss = summary["error in $f$"]
say(
    f"""
    The $L^2$ error of the mean runs from {number(miss.min(), 2)} ({miss.idxmin()}) to
    {number(miss.max(), 2)} ({miss.idxmax()}). The bands hold the truth along {held.min():.0%} to
    {held.max():.0%} of the rod. Nothing promises 95% here: the theorem frees the posterior of θ
    from the prior, but says nothing of the kind for $f$.
    """
)
record(
    epsilon_n=epsilon_n,
    series_exponent=rates.loc["series", "measured"],
    paper_exponent=rates.loc["series", "paper's $r$"],
    zone_high=high,
    least_distance=distance.min(),
    greatest_distance=distance.max(),
    farthest_prior=farthest,
    distance_to_constants=gap,
)

# %% [markdown]
# ## Exercises
#
# **1.** The Brownian bridge, with covariance $s \wedge t - st$, respects the ends of the rod. For
# which $\beta$ is it in the zone?
#
# <details><summary>Solution</summary>
#
# For none. Its sine coefficients are independent with variances $(\pi k)^{-2}$, so it is a series
# prior with $\alpha = \tfrac12$. Then $r \le \tfrac14$, and $n\varepsilon_n^4$ does not tend to
# zero. The theorem is silent about it, which is not to say that its posterior misbehaves.
#
# </details>
#
# **2.** Does multiplying a prior by 10 change its zone? What does it do to the posterior under
# integrated Brownian motion?
#
# <details><summary>Solution</summary>
#
# The zone stays, because a constant factor changes no exponent. But the approximation term falls a
# hundredfold, so the prior shrinks the low modes of $f$ much less, and any shift that this
# shrinkage caused fades. The cell below computes both cases.
#
# </details>

# %% tags=["hide-cell"]
for scale in (1, 10):
    prior = hb.IntegratedBrownianPrior(order=1, scale=scale)
    post = hb.posterior(data, prior, bounds=bounds)
    say(f"At scale {scale} the distance to the limit is {hb.total_variation(post, limit):.3f}.")

# %% [markdown]
# **3.** For which $\beta$ does the truth $f_{0,k} = k^{-1/2-\beta}$ lie in the RKHS of the series
# prior? Does the rate improve once it does?
#
# <details><summary>Solution</summary>
#
# The squared norm $\sum (k+1)^{1+2\alpha} k^{-1-2\beta}$ is finite for
# $\beta > \alpha + \tfrac12$. The rate does not improve: from $\beta = \alpha$ onwards the
# small-ball term sets it, and that term does not depend on the truth.
#
# </details>
#
# ## Rerun this chapter
#
# ```bash
# papermill book/priors.ipynb out.ipynb -p alpha 2 -p n 1e7
# ```
