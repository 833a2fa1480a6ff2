# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Simulations
#
# The heat paper proves its theorem in the zone $1/2 < \alpha < 2\beta - 1/2$. Its simulations show
# a bias when the prior is smoother than that, and it reads them as a sign that the theorem then
# fails. Does it?
#
# At the paper's settings we reproduce its three figures, and the bias is there. But with exact
# posteriors we can follow it to much larger $n$, and for the paper's own series prior it fades like
# $1/\sqrt n$. For other smooth priors it lasts as far as we can compute. A prior tuned to the data
# avoids it. All data in this chapter are simulated.

# %% tags=["parameters"]
theta: float = 0.01  # the true diffusivity θ₀; its prior is uniform on (θ₀/10, 10θ₀)
T: float = 1.0  # the time between the two profiles; θ₀T must lie between 0.0001 and 0.2
beta: float = 1.5  # the smoothness of the true initial profile
m: int = 100  # the number of sine coefficients observed
n: float = 1e5  # the signal-to-noise ratio
alpha: float = 1.0  # the regularity of the prior in Figure 1
smooth_alphas: list[float] = [2.6, 3.0, 3.4]  # up to four regularities for Figure 2
iterations: int = 100_000  # the draws kept from each run of Algorithm 1
burn_in: int = 1000  # the draws discarded before those
replicates: int = 10_000  # the data sets behind each point or cell of a study
resolution: int = 8  # the steps along each axis of the maps and sliders
seed: int = 0  # seeds the data and the sampler

# %% tags=["hide-input"]
from heatbvm.notebook import ParameterError, check_parameters

check_parameters(
    globals(),
    theta=(1e-5, 10),
    T=(1e-3, 1e3),
    beta=(0.25, 5),
    m=(5, 1000),
    n=(1, 1e14),
    alpha=(0.1, 6),
    smooth_alphas=(0.1, 6),
    iterations=(1000, 10**7),
    burn_in=(0, 10**6),
    replicates=(100, 10**6),
    resolution=(2, 16),
)
if not 1e-4 <= round(theta * T, 12) <= 0.2:
    raise ParameterError(f"theta * T must be from 0.0001 to 0.2, got {theta * T:g}")
if len(smooth_alphas) > 4:
    raise ParameterError(f"smooth_alphas must hold one to four values, got {smooth_alphas}")

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import heatbvm as hb
from heatbvm import plots
from heatbvm.notebook import Checks, number, record, say, show, slider, table

plots.use_style()
checks = Checks()
# A badly chosen prior can push θ onto a bound. That is a result here, and the figures show it.
warnings.simplefilter("ignore", hb.BoundsWarning)

# %% [markdown]
# <a id="sec-algorithm"></a>
# ## The paper's experiment
#
# The paper uses the series prior, with variances $\sigma_k^2 = 1/\lambda_k$, where
# $\lambda_k = (k+1)^{2\alpha+1}$. Each $f_k$ then integrates out of the likelihood on its own:
#
# $$
# p(\theta \mid X) \propto \prod_{k \le m} D_k^{-1/2}
# \exp\frac{n^2 \big(X^{(1)}_k + a_k X^{(2)}_k\big)^2}{2 D_k},
# \qquad D_k = n + n a_k^2 + \lambda_k .
# $$
#
# This is its equation (9), with one misprint corrected. (The paper writes $a_k$ as
# $e^{-ck^2\theta}$, so its $c$ is $\pi^2 T$.) Its Algorithm 1 samples this density by a random
# walk: propose $\theta^* \sim N(\theta, \sigma_\theta^2)$, and move there with probability
# $\min\{1, p(\theta^* \mid X)/p(\theta \mid X)\}$. The paper gives neither $\Theta$ nor
# $\sigma_\theta$. We take a decade on each side of $\theta_0$, and 2.4 posterior standard
# deviations.

# %%
f0 = hb.power_law(beta, m)
bounds = (theta / 10, theta * 10)
rng = np.random.default_rng(seed)
data_sets = [hb.simulate(theta, f0, n, T, rng=rng) for _ in range(3)]


def experiment(data, alpha):
    """Algorithm 1, the exact posterior, and the theorem's limit."""
    prior = hb.SeriesPrior(alpha)
    run = hb.metropolis_hastings(
        data, prior, bounds=bounds, draws=iterations, burn_in=burn_in, rng=rng
    )
    return run, hb.posterior(data, prior, bounds=bounds), hb.normal_limit(data, theta, f0)


# %% [markdown]
# <a id="sec-figure-1"></a>
# ## Figure 1: three data sets

# %%
first = [experiment(data, alpha) for data in data_sets]

# %% tags=["hide-input"]
sd = hb.limit_sd(theta, f0, n, T)


def histograms(results, titles):
    fig, axes = plt.subplots(len(results), sharex=True, squeeze=False)
    fig.set_figheight(1.1 + 1.35 * len(results))
    ends = np.array([law.ppf([1e-4, 1 - 1e-4]) for _, *laws in results for law in laws])
    reach = np.clip([min(ends.min(), theta - sd), max(ends.max(), theta + sd)], *bounds)
    for ax, (run, post, limit), title in zip(axes.flat, results, titles, strict=True):
        ax.hist(run.draws[0], 50, density=True, color=plots.DRAWS, alpha=0.6, label="Algorithm 1")
        at = np.union1d(np.linspace(*reach, 400), post.ppf(np.linspace(1e-4, 1 - 1e-4, 200)))
        ax.plot(at, post.pdf(at), color=plots.POSTERIOR, label="exact posterior")
        ax.plot(at, limit.pdf(at), "--", color=plots.LIMIT, label="normal limit")
        ax.axvline(theta, color=plots.TRUTH, lw=1, label="truth $θ_0$")
        ax.set(xlabel="θ", ylabel="density")
        ax.set_title(title, loc="left")
        ax.label_outer()
    fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return fig


def summary(results, name, labels):
    rows = [
        {
            name: label,
            "shift from the limit, in its sd": (post.mean() - limit.mean()) / sd,
            "distance to the limit": hb.total_variation(post, limit),
            "95% interval holds $\\theta_0$": 0.025 <= post.cdf(theta) <= 0.975,
        }
        for label, (_, post, limit) in zip(labels, results, strict=True)
    ]
    return pd.DataFrame(rows)


show(
    histograms(first, [f"data set {i}" for i in (1, 2, 3)]),
    "fig-paper-1",
    f"The paper's Figure 1: the posterior of $\\theta$ for three data sets, with $\\alpha$ = "
    f"{alpha:g} and $n$ = {number(n)}.",
    "Three histograms of draws, each with the exact posterior, the normal limit and the truth.",
)

# %% tags=["remove-input"]
first_rows = summary(first, "data set", [1, 2, 3])
table(first_rows, digits=2)
worst = first_rows["distance to the limit"].max()
say(
    f"""
    With $\\beta$ = {beta:g}, this prior lies
    {"inside" if hb.SeriesPrior(alpha).in_zone(beta) else "outside"} the zone. The total-variation
    distance between posterior and limit, on a scale from 0 to 1, is at most {number(worst, 2)}:
    {"the theorem has taken hold" if worst < 0.05 else "they still differ visibly"} at this $n$.
    The limit is $N(\\theta_0 + \\Delta/\\sqrt n,\\ 1/(n\\tilde I))$, and its centre moves with the
    noise in each data set.
    """
)

# %% [markdown]
# <a id="sec-figure-2"></a>
# ## Figure 2: smoother priors
#
# Now keep the first data set and change the prior.

# %%
second = [experiment(data_sets[0], value) for value in smooth_alphas]

# %% tags=["hide-input"]
show(
    histograms(second, [f"α = {value:g}" for value in smooth_alphas]),
    "fig-paper-2",
    "The paper's Figure 2: one data set under priors of different regularity.",
    "Histograms of draws for each prior, with the exact posterior, the normal limit and the truth.",
)

# %% [markdown]
# <a id="erratum-centring"></a>
# ### Where to centre the limit
#
# The caption of the paper's Figure 1 centres the normal curve on the posterior mean. That is
# harmless when the theorem holds, but it cannot reveal a bias, since the curve follows the
# posterior wherever it goes. The last column measures the distance to a curve centred that way.
# (The caption also gives the variance as $\tilde I$, where $1/(n\tilde I)$ is meant.)

# %% tags=["hide-input"]
second_rows = summary(second, "$\\alpha$", smooth_alphas)
second_rows["distance if recentred"] = [
    hb.total_variation(post, stats.norm(post.mean(), sd)) for _, post, _ in second
]
table(second_rows, digits=2)
smoothest = max(smooth_alphas)
last = second_rows.iloc[np.argmax(smooth_alphas)]
say(
    f"""
    At $\\alpha$ = {smoothest:g} the distance to the theorem's limit is
    {number(last["distance to the limit"], 2)}, and to the recentred curve
    {number(last["distance if recentred"], 2)}.
    """
)

# %% [markdown]
# <a id="sec-figure-3"></a>
# ## Figure 3: the chains

# %% tags=["hide-input"]
traced = [(first[1][0], alpha, 2), (second[-1][0], smooth_alphas[-1], 1)]
fig, axes = plt.subplots(2, sharex=True, figsize=(plots.WIDTH, 3.8))
for ax, (run, value, which) in zip(axes, traced, strict=True):
    ax.plot(np.r_[run.burn_in[0], run.draws[0]], color=plots.DRAWS, lw=0.3)
    ax.axhline(theta, color=plots.TRUTH, lw=1, label="truth $θ_0$")
    ax.axvline(burn_in, color=plots.DATA, ls="--", lw=1.2, label="end of burn-in")
    ax.set_title(f"α = {value:g}, data set {which}", loc="left")
    ax.set_ylabel("θ")
ax.set_xlabel("iteration")
ax.xaxis.set_major_formatter("{x:,.0f}")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
show(
    fig,
    "fig-paper-3",
    "The paper's Figure 3: the paths of two of the chains above.",
    "Two trace plots, each a dense horizontal band.",
)
diagnostics = [
    [value, f"{run.acceptance_rate[0]:.0%}", round(run.ess), f"{run.r_hat:.4f}"]
    for run, value, _ in traced
]
table(pd.DataFrame(diagnostics, columns=["$\\alpha$", "accepted", "effective draws", "$\\hat R$"]))

# %% [markdown]
# A calm trace does not show that a chain has the right target, so we compare its mean with the
# exact one. As a control we compare it with a target that is off by one standard deviation.

# %% tags=["hide-input"]
run, post, _ = first[0]
offset, error = (run.draws.mean() - post.mean()) / post.std(), 1 / np.sqrt(run.ess)
checks.must("The chain's mean less the exact one, in sd", "Algorithm 1", 0, offset, error=error)
checks.control("The same, for the shifted target", "Algorithm 1", 0, offset - 1, error=error)

# %% [markdown]
# <a id="erratum-equation-9"></a>
# ## Equation (9) as printed
#
# The paper prints $D_k = n + n a_k + \lambda_k$, without the square. We code both versions, in
# logarithms, and compare them with the library's likelihood.

# %%
data = data_sets[0]
k = np.arange(1.0, m + 1)
rates, precisions = np.pi**2 * T * k**2, (k + 1) ** (2 * alpha + 1)


def log_equation_9(thetas, power):
    a = np.exp(-np.outer(thetas, rates))
    D = n + n * a**power + precisions
    return (n**2 * (data.x1 + a * data.x2) ** 2 / D - np.log(D)).sum(axis=1) / 2


thetas = np.geomspace(*bounds, 400)
corrected, printed = log_equation_9(thetas, power=2), log_equation_9(thetas, power=1)
reference = hb.log_likelihood(thetas, data, hb.SeriesPrior(alpha))

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(plots.WIDTH, 3.0))
ax.semilogx(thetas, corrected - corrected.max(), color=plots.POSTERIOR, label="corrected")
ax.semilogx(thetas, printed - printed.max(), color=plots.CONTROL, label="as printed")
ax.axvline(theta, color=plots.TRUTH, lw=1, label="truth $θ_0$")
ax.set(xlabel="θ", ylabel="log density, less its maximum")
ax.legend()
show(
    fig,
    "fig-equation-9",
    "The logarithm of equation (9) across $\\Theta$, with and without the square.",
    "Two log densities against theta, with a line at the true value.",
)
size = np.abs(corrected).max()
for claim, check, values in [
    ("Relative mismatch of (9), corrected, with the likelihood", checks.must, corrected),
    ("The same, as printed", checks.erratum, printed),
]:
    check(claim, "(9)", 0, np.ptp(values - reference) / size, tolerance=1e-10)

# %% tags=["remove-input"]
mode = thetas[printed.argmax()]
where = {bounds[0]: "the lower end of $\\Theta$", bounds[1]: "the upper end of $\\Theta$"}
say(
    f"""
    As printed, the density peaks at {where.get(mode, f"$θ$ = {number(mode, 2)}")}, where its
    logarithm exceeds that at $\\theta_0$ by
    {number(printed.max() - log_equation_9([theta], 1)[0], 3)}. The paper reports posteriors
    around $\\theta_0$, so the slip appears to be in its text alone.
    """
)

# %% [markdown]
# <a id="erratum-algorithm"></a>
# ### Algorithm 1 needs logarithms
#
# Algorithm 1 asks for the ratio of two values of (9). Floating point overflows beyond $e^{709}$.

# %% tags=["remove-input"]
say(
    f"""
    Here the logarithm of (9) at $\\theta_0$ is {number(log_equation_9([theta], 2)[0], 3)}, and for
    large $n$ it grows in proportion to $n$. The library's sampler therefore
    compares logarithms. It also rejects proposals outside $\\Theta$, where the prior is zero but
    (9) is not.
    """
)

# %% [markdown]
# <a id="sec-slider"></a>
# ## More data
#
# The paper stops at one $n$. Move the sliders to go on. The noise $\zeta$ stays the same, and the
# horizontal axis is measured in standard deviations of the limit, so the limit stays put.

# %% tags=["hide-input"]
least_n = (10 * hb.limit_sd(theta, f0, 1, T) / theta) ** 2  # where the limit's sd is θ₀/10
start = round(np.log10(least_n))


def frame(alpha, n):
    data = hb.simulate(theta, f0, n, T, rng=seed)
    post = hb.posterior(data, hb.SeriesPrior(alpha), bounds=bounds)
    limit, z = hb.normal_limit(data, theta, f0), np.linspace(-12, 6, 400)
    fig, ax = plt.subplots(figsize=(plots.WIDTH, 2.9), layout="none")
    fig.subplots_adjust(0.09, 0.18, 0.98, 0.9)
    density = limit.std() * post.pdf(theta + limit.std() * z)
    ax.fill_between(z, density, color=plots.POSTERIOR, alpha=0.15, lw=0)
    ax.plot(z, density, color=plots.POSTERIOR, label="exact posterior")
    normal = limit.std() * limit.pdf(theta + limit.std() * z)
    ax.plot(z, normal, "--", color=plots.LIMIT, label="normal limit")
    ax.axvline(0, color=plots.TRUTH, lw=1, label="truth $θ_0$")
    ax.set(xlabel="θ − θ₀, in sd of the limit", ylabel="density", xlim=(-12, 6), ylim=(0, 0.55))
    shift = (post.mean() - limit.mean()) / limit.std()
    ax.set_title(f"shift {shift:+.2f} sd, distance {hb.total_variation(post, limit):.3f}")
    ax.legend(loc="upper left")
    return fig


marks = {
    "alpha": np.linspace(1, 4, min(resolution, 7)).round(1).tolist(),
    "n": (10.0 ** (start + np.arange(min(resolution, 7)))).tolist(),
}
slider(
    frame,
    "fig-limit",
    "The exact posterior against the theorem's limit, as the prior's regularity and $n$ vary.",
    "A posterior density beside a fixed normal curve. Sliders change alpha and n.",
    labels={"alpha": "α"},
    start={"alpha": marks["alpha"][-2], "n": marks["n"][1]},
    **marks,
)

# %% [markdown]
# <a id="sec-maps"></a>
# ## Mapping the zone
#
# One data set is an anecdote. `hb.study` computes the exact posterior for thousands, and reports
# the *coverage* of the 95% interval and the *bias*: the mean shift of the posterior mean from the
# centre of the limit, in the limit's standard deviations. We run it for each pair
# $(\alpha, \beta)$ on a grid, at three values of $n$.

# %%
settings = {"T": T, "bounds": bounds, "replicates": replicates, "rng": seed, "progress": False}
alphas = (np.arange(resolution) + 0.5) * 4 / resolution
betas = 0.25 + (np.arange(resolution) + 0.5) * 2 / resolution
map_ns = 10.0 ** (start + np.array([1, 3, 6]))
priors = [hb.SeriesPrior(value) for value in alphas]
maps = [hb.study(theta, hb.power_law(b, m), priors, map_ns, **settings) for b in betas]

# %% tags=["hide-input"]
coverage, bias = (
    np.reshape([row[name] for row in maps], (resolution, resolution, 3)).T
    for name in ("coverage", "bias")
)
fig, axes = plt.subplots(2, 3, sharex=True, sharey=True, figsize=(plots.WIDTH, 4.9))
scales = [
    {"cmap": plots.SEQUENTIAL, "vmin": 0, "vmax": 1},
    {"cmap": plots.DIVERGING, "norm": plt.matplotlib.colors.SymLogNorm(0.1, vmin=-10, vmax=10)},
]
for row, values, scale in zip(axes, [coverage, bias], scales, strict=True):
    for ax, layer in zip(row, values, strict=True):
        image = ax.pcolormesh(betas, alphas, layer, **scale)
        for colour, width in ("white", 3.5), (plots.TRUTH, 1.5):
            ax.plot([2.25, 0.5, 2.25], [0.5, 0.5, 4], color=colour, lw=width)
        ax.set(xlim=(0.25, 2.25), ylim=(0, 4))
    if values is coverage:
        fig.colorbar(image, ax=row, label="coverage")
    else:
        fig.colorbar(image, ax=row, label="bias", ticks=[-10, -1, -0.1, 0.1, 1, 10], format="%g")
for ax, ratio in zip(axes[0], map_ns, strict=True):
    ax.set_title(f"$n = 10^{{{np.log10(ratio):.0f}}}$")
fig.supxlabel("smoothness of the truth β")
fig.supylabel("regularity of the prior α")
show(
    fig,
    "fig-maps",
    f"Coverage and bias under the series prior, from {replicates:,} data sets in each cell. The "
    "paper's zone is the wedge between the black lines. Biases beyond 10 take the end colour.",
    "Six maps over beta and alpha. Poor coverage and large bias sit at the top left, where the "
    "prior is much smoother than the truth.",
)

# %% tags=["remove-input"]
inside = np.array([[prior.in_zone(b) for b in betas] for prior in priors])
margin = max(0.02, 4 * np.sqrt(0.95 * 0.05 / replicates))
good = np.abs(coverage - 0.95) <= margin
table(
    {
        "$n$": map_ns,
        "inside the zone": [f"{layer[inside].sum()} of {inside.sum()}" for layer in good],
        "outside the zone": [f"{layer[~inside].sum()} of {(~inside).sum()}" for layer in good],
    }
)
moved = good[-1][~inside].sum() > good[0][~inside].sum()
say(
    f"""
    The table counts the cells whose coverage is within {number(100 * margin, 2)} points of 95%.
    {"Outside the zone that count grows with $n$: the edge of the trouble moves." if moved else ""}
    To see what governs the bias, we need a formula.
    """
)

# %% [markdown]
# <a id="sec-bias-law"></a>
# ## The bias law
#
# What follows is a derivation to leading order, not a proof. Given the first profile, the prior
# shrinks $f_k$ towards zero, and the more so the larger $\lambda_k$ is. The second profile then
# looks too warm for its start, and a smaller $\theta$ makes up the difference.
#
# To put a number on this, write $s_k = 1 + a_k^2$, and let $w_k = n s_k/(n s_k + \lambda_k)$ be
# the weight that the data get in mode $k$. Differentiate the logarithm of (9) at $\theta_0$, and
# average over the noise. The terms of order $n$ cancel, and leave the mean score $S$. The mean
# curvature is about $J$:
#
# $$
# S = \sum_k \frac{w_k^2\, a_k \dot a_k}{s_k}\,\big(\lambda_k f_k^2 - 1\big), \qquad
# J = n \sum_k \frac{w_k\, \dot a_k^2 f_k^2}{s_k} .
# $$
#
# One Newton step moves the peak by $S/J$, so in standard deviations of the limit
#
# $$
# \text{bias} \approx \sqrt{n \tilde I}\; \frac SJ .
# $$
#
# Now let $n$ grow. Each $w_k \to 1$, so $J \sim n \tilde I$. The factor $\lambda_k f_k^2$ grows
# like a power of $k$, but $a_k \dot a_k$ dies like $e^{-ck^2}$. So $S$ stays bounded, *whatever
# $\alpha$ and $\beta$ are*, and the bias falls like $1/\sqrt n$. (The law locates the peak.
# Skewness moves the mean a little further, by a term that also falls like $1/\sqrt n$.)

# %%
a = np.exp(-theta * rates)
s, slope = 1 + a**2, -rates * a


def bias_law(alpha, n):
    precisions = (k + 1) ** (2 * alpha + 1)
    w = n * s / (n * s + precisions)
    S = np.sum(w**2 * a * slope * (precisions * f0**2 - 1) / s)
    J = n * np.sum(w * slope**2 * f0**2 / s)
    return S / J / hb.limit_sd(theta, f0, n, T)


# %% [markdown]
# One Newton step is crude where the bias is large. `hb.predict` does better, and for any Gaussian
# prior: it averages the whole log likelihood over the noise, exactly, and takes the posterior that
# results. It simulates nothing.

# %%
ns = 10.0 ** (start + np.arange(9))
smooth = [hb.SeriesPrior(value) for value in smooth_alphas]
measured = [hb.study(theta, f0, prior, ns, **settings) for prior in smooth]
fine = np.geomspace(ns[0], ns[-1], 4 * resolution + 1)
predicted = [[hb.predict(theta, f0, prior, ratio, T) for ratio in fine] for prior in smooth]

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, sharex=True, figsize=(plots.WIDTH, 3.7))
for value, rows, curve, colour in zip(
    smooth_alphas, measured, predicted, plots.sequence(len(smooth)), strict=True
):
    left.loglog(ns, rows.bias.abs(), "o", color=colour, label=f"α = {value:g}")
    left.plot(fine, [abs(point.bias) for point in curve], color=colour, lw=1.2)
    left.plot(fine, [abs(bias_law(value, ratio)) for ratio in fine], ":", color=colour)
    right.errorbar(ns, rows.coverage, 2 * rows.coverage_se, fmt="o", color=colour)
    right.plot(fine, [point.coverage for point in curve], color=colour, lw=1.2)
right.axhline(0.95, color=plots.LIMIT, ls="--", lw=1.2, zorder=0)
left.set(xlabel="$n$", ylabel="size of the bias, in sd")
right.set(xlabel="$n$", ylabel="coverage", ylim=(-0.03, 1.03))
fig.legend(loc="outside lower center", ncols=4)
show(
    fig,
    "fig-bias-law",
    "The priors of the paper's Figure 2, followed to larger $n$. Dots are measured on "
    f"{replicates:,} simulated data sets each, solid lines are predicted without simulation, and "
    "dotted lines are the bias law. The dashed line marks 95%.",
    "Measured bias and coverage against n, with the predicted curves through the points.",
)

# %% tags=["remove-input"]
rows = measured[np.argmax(smooth_alphas)].iloc[1::2]
table(
    {
        "$n$": rows.n.to_numpy(),
        "bias": [number(value, 3) for value in rows.bias],
        "its error": [number(value, 1) for value in rows.bias_se],
        "bias law": [bias_law(smoothest, ratio) for ratio in rows.n],
        "distance": rows.tv.to_numpy(),
        "coverage": [f"{r.coverage:.3f} ± {r.coverage_se:.3f}" for r in rows.itertuples()],
    },
    digits=3,
)
try:
    needed = number(hb.required_n(theta, f0, hb.SeriesPrior(smoothest), 0.94, T), 2)
    remedy = f"`hb.required_n` predicts that coverage stays at 94% or more from $n$ = {needed}."
except ValueError:
    needed, remedy = "too large to compute", "Coverage of 94% needs more data than we can compute."
say(
    f"""
    The table is for $\\alpha$ = {smoothest:g}, with Monte Carlo standard errors. For this prior
    the law tends to $c/\\sqrt n$ with $c$ = {number(bias_law(smoothest, 1e60) * 1e30)}. {remedy}
    """
)
record(
    smooth_alpha=smoothest,
    required_n=needed,
    early_n=rows.n.iloc[0],
    early_coverage=f"{rows.coverage.iloc[0]:.0%}",
    late_n=rows.n.iloc[-1],
    late_coverage=f"{rows.coverage.iloc[-1]:.0%}",
    distance=number(last["distance to the limit"], 2),
    recentred_distance=number(last["distance if recentred"], 2),
)

# %% [markdown]
# <a id="sec-other-priors"></a>
# ## Priors that are not diagonal
#
# The argument used the fact that the prior treats each sine separately. Then only the modes that
# survive to time $T$ matter, and sooner or later the data overrule the prior on all of them.
#
# The other priors tie the modes together. If the truth is too rough for the prior, the misfit in
# its high modes leaks into the low ones, and new high modes come into play as $n$ grows.

# %%
families = {
    "series, α = 3.5": hb.SeriesPrior(3.5),
    "Matérn, α = 3.5": hb.MaternPrior(3.5),
    "integrated BM, α = 3.5": hb.IntegratedBrownianPrior(3),
    "integrated BM, α = 1.5": hb.IntegratedBrownianPrior(1),
}
wide = np.geomspace(10.0 ** min(start, 7), 1e11, 8)
others = {name: hb.study(theta, f0, prior, wide, **settings) for name, prior in families.items()}

# %% tags=["hide-input"]
fine = np.geomspace(wide[0], wide[-1], 4 * resolution + 1)
fig, axes = plt.subplots(2, 2, sharex=True, sharey=True, figsize=(plots.WIDTH, 4.3))
for ax, (name, prior) in zip(axes.flat, families.items(), strict=True):
    curve = [hb.predict(theta, f0, prior, ratio, T).bias for ratio in fine]
    ax.axhline(0, color=plots.LIMIT, ls="--", lw=1.2)
    ax.semilogx(fine, curve, color=plots.PREDICTION, lw=1.2, label="predicted")
    ax.plot(wide, others[name].bias, "o", color=plots.POSTERIOR, label="measured")
    ax.set_title(name)
fig.supylabel("bias, in sd")
plt.setp(axes[1], xlabel="$n$")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
show(
    fig,
    "fig-other-priors",
    "The bias under four priors, up to about the largest $n$ that rounding allows for all of them.",
    "Four panels of measured and predicted bias against n.",
)

# %% tags=["remove-input"]
table(
    [
        {
            "prior": name,
            "in the zone": families[name].in_zone(beta),
            "largest bias": rows.bias[rows.bias.abs().idxmax()],
            "bias at $n = 10^{11}$": rows.bias.iloc[-1],
            "coverage there": f"{rows.coverage.iloc[-1]:.1%}",
        }
        for name, rows in others.items()
    ],
    digits=2,
)
lasting = [name for name, rows in others.items() if abs(rows.bias.iloc[-1]) > 0.25]
outcome = (
    f"still exceeds it for {len(lasting)} of the four" if lasting else "is below it for all four"
)
say(
    f"""
    Call a quarter of a standard deviation harmless. At the end of this range the bias {outcome}.
    "In the zone" refers to the smoothness $\\beta$ in the sine basis, which
    [is only a guide](#erratum-smoothness) for priors other than the series.
    """
)

# %% [markdown]
# <a id="sec-tuned"></a>
# ## Let the data choose
#
# In practice $\beta$ is unknown, and so is the size of $f$. If you name no prior, `hb.posterior`
# takes the series prior whose $\alpha$ and scale make the first profile most probable. That
# profile says nothing of $\theta$, and the choice does not depend on the unit of temperature.

# %%
hb.posterior(data, bounds=bounds).prior

# %% [markdown]
# We test it beside two fixed priors, on truths that are not all power laws. The values of $n$ are
# set for each truth, so that the limit's standard deviation is a given share of $\theta_0$.

# %%
truths = {
    "rough": hb.power_law(0.5, m),
    "smooth": np.exp(1 - k),
    "blocky": hb.sine_coefficients(lambda x: np.abs(x - 0.4) < 0.2, m),
    "one mode": np.eye(m)[np.abs(theta * rates - 0.5).argmin()],
    "large": 100 * f0,
}
shares = np.array([0.1, 0.01, 0.001])
candidates = {"tuned": None, f"α = {alpha:g}": hb.SeriesPrior(alpha)}
candidates[f"α = {smoothest:g}"] = hb.SeriesPrior(smoothest)
contest = {}
for name, f in truths.items():
    ratios = (hb.limit_sd(theta, f, 1, T) / (theta * shares)) ** 2
    rows = hb.study(theta, f, candidates.values(), ratios, **settings)
    contest[name] = rows.coverage.to_numpy().reshape(len(candidates), len(shares))

# %% tags=["hide-input"]
covered = np.array(list(contest.values()))
fig, axes = plt.subplots(1, 3, sharex=True, sharey=True, figsize=(plots.WIDTH, 3.3))
looks = [(plots.POSTERIOR, "o"), (plots.PRIOR, "s"), (plots.CONTROL, "x")]
for ax, share, layer in zip(axes, shares, covered.T, strict=True):
    ax.axvspan(0.93, 0.97, color=plots.LIMIT, alpha=0.35, lw=0)
    for i, (label, values) in enumerate(zip(candidates, layer, strict=True)):
        heights = np.arange(len(truths)) + 0.2 * (i - 1)
        ax.plot(values, heights, looks[i][1], color=looks[i][0], label=label, ms=5.5)
    ax.set(title=f"sd = {share:g} θ₀", xlabel="coverage", xlim=(-0.06, 1.06))
ax.set_yticks(range(len(truths)), truths)
ax.invert_yaxis()
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    fig,
    "fig-tuned",
    "Coverage of the 95% interval for five truths and three precisions. The band is 93% to 97%.",
    "Dot plots of coverage for the tuned prior and for fixed priors, against a band around 95%.",
)

# %% tags=["remove-input"]
ranges = [f"{values.min():.1%} to {values.max():.1%}" for values in covered.swapaxes(0, 1)]
fixed = " and ".join(
    f"{span} for {label}" for label, span in list(zip(candidates, ranges, strict=True))[1:]
)
say(
    f"""
    Over these {covered[:, 0].size} cases the tuned prior covers {ranges[0]} of the time, with a
    Monte Carlo error of {np.sqrt(0.95 * 0.05 / replicates):.1%}. The range is {fixed}.
    """
)
record(tuned_coverage=ranges[0])

# %% [markdown]
# No prior on $f$ can help if the second profile has sunk into the noise. The data then give only a
# lower limit for $\theta$, the uniform prior fills in the rest, and the limit's standard deviation
# is no guide. A single fast mode seen late is the typical case; Exercise 3 shows it.
#
# <a id="sec-open-question"></a>
# ## What this establishes
#
# - **Proved**, by the paper: the theorem holds inside the zone. Nothing here contradicts it.
# - **Derived**, not proved: under the series prior the bias falls like $1/\sqrt n$ for every
#   $\alpha$ and $\beta$. If so, the zone is not sharp for that prior, and the paper's Figure 2
#   shows a finite-sample effect. A proof would have to control the remainder of the Newton step and
#   the shape of the posterior.
# - **Observed**, at the settings and over the ranges of $n$ shown: how well the law and the
#   predictions match the simulations, and how the other priors behave. A bias that lasts to
#   $n = 10^{11}$ is not shown to last for ever. With $m$ fixed it cannot, because the model is then
#   finite-dimensional; the question needs $m$ to grow with $n$. For the series prior that makes no
#   difference, as the extra modes are extinct.
#
# The paper's warning stands in practice. A prior that is too smooth gives confident, wrong
# intervals at signal-to-noise ratios that a laboratory would envy.
#
# ## Exercises
#
# **1.** A prior with scale $c$ has $\lambda_k/c^2$ in place of $\lambda_k$. What happens to the
# bias law as $c \to \infty$? Is a flat prior on $f$ free of bias?
#
# <details><summary>Solution</summary>
#
# Then $w_k \to 1$ and $S \to -\sum_k a_k \dot a_k / s_k$, which is positive. A flat prior leaves
# a small upward bias of $S/\sqrt{n \tilde I}$. It grows with the
# number of surviving modes, whether or not they carry any signal.
#
# </details>
#
# **2.** Two normal laws of equal variance lie $b$ standard deviations apart. Find their
# total-variation distance, and test it on the table of the bias law.
#
# <details><summary>Solution</summary>
#
# The densities cross halfway between the means, so the distance is $2\Phi(|b|/2) - 1$, or about
# $0.4\,|b|$ when $b$ is small. Where the table agrees, the shift is all that separates the
# posterior from its limit.
#
# </details>
#
# **3.** Take $f = e_8$ at the paper's $\theta_0$ and $T$, with $n$ such that the limit's standard
# deviation is $\theta_0/10$. Run `hb.study`. Why is the coverage poor?
#
# <details><summary>Solution</summary>
#
# For one mode, $\theta_0\sqrt{n\tilde I} \approx y \sqrt n\, a_k f_k$ with
# $y = \theta_0\pi^2Tk^2$. Here $y \approx 6.3$, so the second profile stands only
# $10/y \approx 1.6$ noise levels above zero. Every large $\theta$ fits nearly as well, and there is
# much more prior mass on those. The normal limit needs $\sqrt n\, a_k f_k$ to be five or more.
#
# </details>
#
# ## Rerun this chapter
#
# ```bash
# papermill book/simulations.ipynb out.ipynb -p n 1e6 -p seed 3
# ```
