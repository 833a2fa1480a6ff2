# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Theorem checks
#
# The heat paper <cite data-cite="magra2023">(Magra and van Zanten, 2023)</cite> proves that the
# posterior of $\theta$ becomes normal, with the best possible centre and spread. Can we watch that
# happen, and watch each step of the proof do its job?
#
# We can, because in this model nearly every quantity in the proof can be computed. The steps hold.
# Two constants in Lemma 5.1 need correcting, and neither touches the theorem. All data in this
# chapter are simulated, and every verdict is gathered in [one table](#sec-verdicts) at the end.

# %% tags=["parameters"]
theta: float = 0.01  # the true diffusivity θ₀; θ₀T must lie between 0.0001 and 0.5
beta: float = 1.5  # smoothness of the true initial profile
T: float = 1.0  # time of the second profile
n: float = 1e5  # signal-to-noise ratio of the checks made at a single n
n_max: float = 1e9  # the largest n at which the posterior is measured
m: int = 100  # sine coefficients observed in each profile
alpha: float = 1.0  # regularity of the priors
replicates: int = 10_000  # simulated data sets for each prior and n; fewer is quicker
rate_modes: int = 2000  # modes kept where m would be too few; fewer is quicker
seed: int = 0  # seed of all simulated data

# %% tags=["hide-input"]
from heatbvm.notebook import ParameterError, check_parameters

check_parameters(
    globals(),
    theta=(1e-5, 100),
    beta=(0.4, 5),
    T=(1e-4, 1e4),
    n=(1, 1e14),
    n_max=(1e6, 1e10),
    m=(5, 500),
    alpha=(0.3, 4),
    replicates=(200, 1e6),
    rate_modes=(150, 2000),
)
if not 1e-4 <= round(theta * T, 12) <= 0.5:
    raise ParameterError(f"theta * T must be from 0.0001 to 0.5, got {theta * T:g}")

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special, stats

import heatbvm as hb
from heatbvm import plots, smallball
from heatbvm.notebook import Checks, number, record, say, show, table

plots.use_style()
warnings.simplefilter("ignore", hb.BoundsWarning)  # Θ is part of the theorem's setting
checks = Checks()
rng = np.random.default_rng(seed)

# %%
f0 = hb.power_law(beta, m)
bounds = (theta / 10, theta * 10)  # the parameter set Θ
a0 = hb.evolve(theta, np.ones(m), T)  # the diagonal of K at θ₀
slope = hb.evolve_derivative(theta, f0, T)  # the derivative of K f₀ in θ
gamma = hb.least_favourable_direction(theta, f0, T)
information = hb.efficient_information(theta, f0, T)

# %% [markdown]
# <a id="sec-theorem"></a>
# ## The theorem and the road to it
#
# The data are [the two noisy profiles](#sec-two-profiles), with noise $\zeta^{(1)}$ and
# $\zeta^{(2)}$. The prior on $\theta$ has a continuous density, bounded above and away from zero,
# on an interval $\Theta$ that stays clear of $0$ and $\infty$. The prior on $f$ is an independent
# centred Gaussian process with [concentration function](#sec-concentration) $\varphi$.
#
# > **Theorem 2.1 of the heat paper, restated.**
# >
# > Let $f_0 \ne 0$. Suppose that some sequence $\varepsilon_n \downarrow 0$ satisfies
# >
# > 1. $\varphi_{f_0}(\varepsilon_n) \le n\varepsilon_n^2$ and
# >    $\varphi_\gamma(\varepsilon_n) \le n\varepsilon_n^2$;
# > 2. $n\varepsilon_n^2 \gtrsim \log n$ and $n\varepsilon_n^4 \to 0$.
# >
# > Then the total-variation distance between the posterior of $\theta$ and
# >
# > $$
# > N\Big(\theta_0 + \frac{\Delta}{\sqrt n},\; \frac{1}{n\tilde I}\Big)
# > $$
# >
# > tends to zero in probability, where $\Delta \sim N(0, 1/\tilde I)$ is a function of the noise.
#
# Exercise 1 finds that function, and `hb.normal_limit` computes it.
#
# The prior has vanished from the limit. Credible intervals become confidence intervals, and no
# regular estimator has a smaller variance. The proof verifies the conditions of a general
# semiparametric theorem, and the idea runs as follows.
#
# 1. **Expand.** Near the truth, the log likelihood is a quadratic plus a remainder $R_n$. This is
#    local asymptotic normality (LAN).
# 2. **Decouple.** In the variables $\theta$ and $f + (\theta - \theta_0)\gamma$, the quadratic
#    splits into two. The part in $\theta$ is the logarithm of the normal limit.
# 3. **Localise.** The posterior lives within $\varepsilon_n$ of the truth, so $R_n$ matters only
#    there.
# 4. **Discard the remainder.** On that neighbourhood, bounds on $K_\theta$ (Lemma 5.1) make $R_n$
#    negligible.
# 5. **Shift the prior.** The change of variables moves the prior on $f$ along $\gamma$. A Gaussian
#    prior hardly notices a small move along its RKHS, and
#    [$\gamma$ is in it or near it](priors.ipynb). So the integral over $f$ no longer depends on
#    $\theta$, and cancels.
#
# We make three kinds of check. An identity or inequality *must* hold: these checks involve no
# sampling error, and a failure stops the chapter. A claim about a limit is reported as measured,
# at a stated $n$, and agrees if it is within four Monte Carlo standard errors plus any tolerance
# shown. A *control* is a claim that we made false on purpose, to show that the check can fail.
#
# <a id="sec-lan"></a>
# ## Local asymptotic normality
#
# Move $\theta$ by $h/\sqrt n$ and $f$ by $g/\sqrt n$. To first order the two profiles move by
# $g/\sqrt n$ and $(h\dot K f_0 + Kg)/\sqrt n$, where $K$ and its derivative $\dot K$ are taken at
# $\theta_0$. The paper's expansion (7) says that the log likelihood ratio is then
#
# $$
# W(h, g) - \tfrac12 \|h, g\|_L^2 + R_n, \qquad R_n \to 0,
# $$
#
# where
#
# $$
# \begin{aligned}
# W(h, g) &= \langle g, \zeta^{(1)}\rangle + \langle h\dot K f_0 + Kg, \zeta^{(2)}\rangle, \\
# \|h, g\|_L^2 &= \|g\|^2 + \|h\dot K f_0 + Kg\|^2 .
# \end{aligned}
# $$
#
# We compute the ratio from the normal densities of the data, and the expansion from these formulas.


# %%
def log_ratio(h, g, n, noise):
    """The log likelihood of (θ₀ + h/√n, f₀ + g/√n) less that of the truth."""
    f = f0 + g / np.sqrt(n)
    observed = np.sqrt(n) * np.stack([f0, a0 * f0]) + noise
    expected = np.sqrt(n) * np.stack([f, hb.evolve(theta + h / np.sqrt(n), f, T)])
    return (noise**2 - (observed - expected) ** 2).sum(axis=(-2, -1)) / 2


def squared_norm(h, g):
    return np.sum(g**2 + (h * slope + a0 * g) ** 2, axis=-1)


def expansion(h, g, noise):
    W = noise[..., 0, :] @ g + noise[..., 1, :] @ (h * slope + a0 * g)
    return W - squared_norm(h, g) / 2


# %% [markdown]
# We step one standard deviation along the path $(1, -\gamma)$, so that $\|h, g\|_L = 1$. The ratio
# should tend to $N(-\tfrac12, 1)$, and $R_n$ should fall like $n^{-1/2}$. As a control, we put $2h$
# for $h$ in the expansion, which is what a derivative wrong by a factor of 2 would do.

# %%
h, g = 1 / np.sqrt(information), -gamma / np.sqrt(information)
noise = rng.standard_normal((min(replicates, 4000), 2, m))

# At this n, the limit's standard deviation is about θ₀.
onset = 10 ** np.round(-np.log10(theta**2 * information))
lan_n = onset * np.logspace(1, 7, 7)
ratios = np.array([log_ratio(h, g, step, noise) for step in lan_n])
remainder = np.sqrt(np.mean((ratios - expansion(h, g, noise)) ** 2, axis=1))
wrong = np.sqrt(np.mean((ratios - expansion(2 * h, g, noise)) ** 2, axis=1))

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.2))
z = np.linspace(-4.5, 3.5, 200)
left.hist(log_ratio(h, g, n, noise), 30, density=True, color=plots.DATA, alpha=0.6)
left.plot(z, stats.norm.pdf(z, -0.5), "--", color=plots.LIMIT, label=r"$N(-\frac{1}{2}, 1)$")
left.set(xlabel="log likelihood ratio", ylabel="density")
right.loglog(lan_n, remainder, "o-", color=plots.POSTERIOR, label="expansion (7)")
right.loglog(lan_n, wrong, "s-", color=plots.CONTROL, label="control")
right.set(xlabel="signal-to-noise ratio $n$", ylabel="root mean square of $R_n$")
fig.legend(loc="outside upper center", ncols=3)
show(
    fig,
    "fig-lan",
    f"Left: the log likelihood ratio of {len(noise):,} data sets at $n$ = {number(n)}, and its "
    "limit. Right: what the expansion leaves out.",
    "A histogram beside a normal curve, and a remainder that falls with n while a control's stays.",
)


def exponent(values, ladder):
    """The slope on log-log axes between the last two points."""
    return np.log(values[-1] / values[-2]) / np.log(ladder[-1] / ladder[-2])


def standard_error(sample):
    return np.std(sample, ddof=1) / np.sqrt(len(sample))


def between(ladder):
    return f"n = {number(ladder[-2], 2)} to {number(ladder[-1], 2)}"


last, at = ratios[-1], f"n = {number(lan_n[-1])}"
squares = (last - last.mean()) ** 2
checks.asymptotic(
    "Mean of the log ratio", "(7)", -0.5, last.mean(), error=standard_error(last), at=at
)
checks.asymptotic(
    "Variance of the log ratio", "(7)", 1, squares.mean(), error=standard_error(squares), at=at
)
claim = "Exponent of $n$ in $R_n$"
checks.asymptotic(claim, "(7)", -0.5, exponent(remainder, lan_n), tolerance=0.01, at=between(lan_n))
checks.control(
    f"{claim}, with $\\dot K$ doubled", "(7)", -0.5, exponent(wrong, lan_n), tolerance=0.01
)

# %% [markdown]
# The remainder loses a digit for every factor of 100 in $n$. The control's levels off, so the
# check can tell the right derivative from a wrong one.
#
# ### The least favourable direction
#
# Along the path $(1, g)$, the information about $\theta$ is $\|1, g\|_L^2$. The paper says that it
# is least at $g = -\gamma$, where it equals $\tilde I$. Minimising it is a least-squares problem,
# which we hand to a solver that knows nothing of the formula for $\gamma$. We also test, on random
# $(h, g)$, the splitting on which step 2 rests:
#
# $$
# \|h, g\|_L^2 = h^2 \tilde I + \|0, g + h\gamma\|_L^2 .
# $$

# %%
design = np.vstack([np.eye(m), np.diag(a0)])
hardest = np.linalg.lstsq(design, np.concatenate([np.zeros(m), -slope]))[0]

hs = rng.standard_normal((200, 1))
gs = rng.standard_normal((200, m)) * np.linalg.norm(gamma) / np.sqrt(m)


def splitting_error(direction):
    parts = hs[:, 0] ** 2 * information + squared_norm(0, gs + hs * direction)
    return np.abs(parts / squared_norm(hs, gs) - 1).max()


# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(plots.WIDTH, 3.0))
multiples = np.linspace(-0.5, 2.5, 121)
path = -multiples[:, None] * gamma
for index, detour in enumerate(gs[:12] * np.linspace(0.15, 0.9, 12)[:, None]):
    label = None if index else r"$g = -c\gamma$ + a random function"
    ax.plot(multiples, squared_norm(1, path + detour), color=plots.DATA, lw=0.6, label=label)
ax.plot(multiples, squared_norm(1, path), color=plots.PREDICTION, label=r"$g = -c\gamma$")
ax.axhline(information, color=plots.LIMIT, ls="--", label=r"$\tilde I$")
ax.set(xlabel="multiple $c$", ylabel=r"information $\|1, g\|_L^2$")
ax.ticklabel_format(useOffset=False)
fig.legend(loc="outside upper center", ncols=3)
show(
    fig,
    "fig-least-favourable",
    r"No path has less information than $\tilde I$, and only $g = -\gamma$ attains it.",
    "A bundle of parabolas, the lowest of which touches a horizontal line where c is one.",
)

miss = np.linalg.norm(hardest + gamma) / np.linalg.norm(gamma)
least = squared_norm(1, hardest) / information
checks.must(r"Relative distance of the minimiser from $-\gamma$", "§2", 0, miss, tolerance=1e-9)
checks.must(r"The least information, divided by $\tilde I$", "§2", 1, least, tolerance=1e-9)
claim = "Relative error of the splitting"
checks.must(claim, "§5", 0, splitting_error(gamma), tolerance=1e-9)
checks.control(
    rf"{claim}, with $-\gamma$ for $\gamma$", "§5", 0, splitting_error(-gamma), tolerance=1e-9
)

# %% [markdown]
# <a id="sec-lemma"></a>
# ## Lemma 5.1: bounds on the heat flow
#
# The rest of the proof sees $K_\theta$ only through five bounds. Write $\delta = \theta - \theta_0$
# and $\underline\theta = \theta \wedge \theta_0$, and let $\|\cdot\|_\eta$ be the norm of an
# operator from $L^2$ to the Sobolev space with weights $k^\eta$. With
#
# $$
# C_p(t) = \frac{1}{\pi^\eta T^{\eta/2}} \Big(\frac{p+\eta}{2et}\Big)^{(p+\eta)/2},
# $$
#
# the bounds **as printed** are these.
#
# - **(i)** $\|K_\theta\| \le 1$ and $\|\dot K_\theta\| \le 1/(2\theta)$.
# - **(ii)** $\|K_\theta - K\|_\eta \le |\delta|\, C_2(\underline\theta)$.
# - **(iii)** $\|K_\theta - K - \delta\dot K\|_\eta \le \frac12\delta^2\, C_4(\theta_0)$.
# - **(iv)** $\|K_\theta f_1 - Kf_2\| \le \|f_1 - f_2\| + D\,|\delta|\,(\|f_1\| \wedge \|f_2\|)$,
#   with $D = \frac\pi2\sqrt{T/\underline\theta}$. Here $\theta_0$ may be any point of $\Theta$.
# - **(v)** $\|(K_\theta - K)f_0\| \ge T e^{-(\theta\vee\theta_0)\pi^2Tk^2}\,|f_{0,k}\,\delta|$ for
#   every $k$.
#
# Each operator is diagonal, so its norm is its largest entry, and the worst function is a single
# sine. That turns each bound into a ratio, of the side that should be smaller to the side that
# should be larger. We compute the ratios across $\Theta$, for $\eta$ = 0, 1 and 2.

# %%
k = np.arange(1.0, 2001)  # far beyond the mode at which any of these norms is attained
thetas = np.geomspace(*bounds, 200)
delta, smaller = thetas - theta, np.minimum(thetas, theta)
decay_rate = np.pi**2 * T * k**2
a, a_true = np.exp(-np.outer(thetas, decay_rate)), np.exp(-theta * decay_rate)
first_order = a - a_true
second_order = first_order + np.outer(delta, decay_rate * a_true)


def norm(diagonal, eta=0):
    return np.abs(k**eta * diagonal).max(axis=-1)


def C(p, t, eta, T=T):
    power = (p + eta) / 2
    return (power / (np.e * t)) ** power / (np.pi**2 * T) ** (eta / 2)


def worst_ratio(diagonal, p, t):
    """The ratio in (ii), for p = 2, or in (iii), for p = 4, at the worst η."""
    factor = np.abs(delta) if p == 2 else delta**2 / 2
    each = [norm(diagonal, eta) / C(p, t, eta) for eta in (0, 1, 2)]
    return np.max(each, axis=0) / factor


lower_bound = T * np.abs(delta) * (np.minimum(a, a_true)[:, :m] * f0).max(axis=1)
printed = {
    "(i)": np.maximum(norm(a), 2 * thetas * norm(decay_rate * a)),
    "(ii)": worst_ratio(first_order, 2, smaller),
    "(iii)": worst_ratio(second_order, 4, theta),
    "(iv)": norm(first_order) / (np.abs(delta) * np.pi / 2 * np.sqrt(T / smaller)),
    "(v)": lower_bound / np.linalg.norm(first_order[:, :m] * f0, axis=1),
}
corrected = {
    "(iii)": worst_ratio(second_order, 4, smaller),
    "(iv)": norm(first_order) / (np.abs(delta) / (np.e * smaller)),
}

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 3, figsize=(plots.WIDTH, 4.0), sharex=True, sharey=True)
for ax, (part, ratio) in zip(axes.flat, printed.items(), strict=False):
    ax.axhspan(1, 1e9, color=plots.DATA, alpha=0.15, lw=0, label="bound violated")
    ax.loglog(thetas / theta, ratio, color=plots.CONTROL, label="as printed")
    if part in corrected:
        ax.loglog(thetas / theta, corrected[part], "--", color=plots.POSTERIOR, label="corrected")
    ax.set_title(part)
    ax.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
ax.set_ylim(1e-3, 3 * max(10, *(ratio.max() for ratio in printed.values())))
axes[1, 2].axis("off")
axes[0, 2].tick_params(labelbottom=True)
axes[1, 2].legend(*axes[0, 2].get_legend_handles_labels(), loc="center")
fig.supxlabel(r"$\theta/\theta_0$")
fig.supylabel("smaller side / larger side")
show(
    fig,
    "fig-lemma",
    "The five parts of Lemma 5.1. A bound holds where its curve stays at or below 1.",
    "Five panels of ratios against theta. Where a curve enters the shaded region, a bound fails.",
)

at_most_one = {"relation": "<=", "tolerance": 1e-9}
for part in ("(i)", "(ii)", "(v)"):
    claim = f"Largest ratio in {part}"
    checks.must(claim, f"Lemma 5.1 {part}", 1, printed[part].max(), **at_most_one)
tighter = (3 * thetas * norm(decay_rate * a)).max()
claim = r"Largest ratio in (i), with $3\theta$ for $2\theta$"
checks.control(claim, "Lemma 5.1 (i)", 1, tighter, **at_most_one)

# %% [markdown]
# Parts (i), (ii) and (v) hold as printed. The other two need a closer look.
#
# <a id="erratum-lemma-iii"></a>
# ### Part (iii) needs the smaller diffusivity
#
# The proof uses $|e^{-x} - 1 + x| \le x^2/2$ with $x = \delta\pi^2Tk^2$. That is true for
# $x \ge 0$, which covers $\theta \ge \theta_0$ only. Taylor's theorem covers both sides, because
# the second derivative of $a_k$ is largest at the smaller end. So the constant should be
# $C_4(\underline\theta)$, just as in part (ii).
#
# For a counterexample, take the paper's $\theta_0 = 0.01$ and $T = 1$, with $\theta = 0.005$ and
# $\eta = 0$.

# %%
ones = np.ones(k.size)
step = hb.evolve(0.005, ones, T=1) - hb.evolve(0.01, ones, T=1)
norm_iii = norm(step + 0.005 * hb.evolve_derivative(0.01, ones, T=1))
bound_iii = 0.005**2 / 2 * C(4, 0.01, eta=0, T=1)

# %% tags=["hide-input"]
place = "Lemma 5.1 (iii)"
checks.erratum("The norm in the counterexample to (iii)", place, bound_iii, norm_iii, relation="<=")
checks.erratum("Largest ratio in (iii)", place, 1, printed["(iii)"].max(), **at_most_one)
checks.must("Largest ratio in (iii), corrected", place, 1, corrected["(iii)"].max(), **at_most_one)

# %% [markdown]
# <a id="erratum-lemma-iv"></a>
# ### Part (iv) needs another constant
#
# The mean value theorem bounds the change in $a_k$ by $|\delta|\,\pi^2Tk^2
# e^{-\underline\theta\pi^2Tk^2}$. As $xe^{-x} \le 1/e$, this gives
#
# $$
# D = \frac{1}{e\,\underline\theta},
# $$
#
# which is part (ii) at $\eta = 0$. The printed constant is what one gets if a factor $k^2$ is lost
# on squaring. It is the smaller of the two when $\underline\theta T < 4/(\pi e)^2$, as it is at
# the paper's settings. For a counterexample, take diffusivities 0.01 and 0.011, $T = 1$ and
# $f_1 = f_2 = e_3$. We also try the corrected bound on random pairs with $f_1 \ne f_2$.

# %%
e3 = np.array([0.0, 0.0, 1.0])
norm_iv = np.linalg.norm(hb.evolve(0.01, e3, T=1) - hb.evolve(0.011, e3, T=1))
bound_iv = np.pi / 2 * np.sqrt(1 / 0.01) * 0.001

f1 = rng.standard_normal((thetas.size, k.size)) / k
f2 = f1 + 0.1 * rng.standard_normal(f1.shape) / k
size_1, size_2, apart, evolved_apart = np.linalg.norm(
    [f1, f2, f1 - f2, a * f1 - a_true * f2], axis=-1
)
drift = np.abs(delta) / (np.e * smaller) * np.minimum(size_1, size_2)
pairs = evolved_apart / (apart + drift)

# %% tags=["hide-input"]
place = "Lemma 5.1 (iv)"
checks.erratum("The norm in the counterexample to (iv)", place, bound_iv, norm_iv, relation="<=")
checks.erratum("Largest ratio in (iv)", place, 1, printed["(iv)"].max(), **at_most_one)
checks.must("Largest ratio in (iv), corrected", place, 1, corrected["(iv)"].max(), **at_most_one)
checks.must(
    "Largest ratio in (iv), corrected, on random pairs", place, 1, pairs.max(), **at_most_one
)

# %% [markdown]
# Neither correction affects the theorem. The proof needs only that the constants are finite over
# $\Theta$, and they are, because $\Theta$ stays away from zero.
#
# <a id="sec-remainder"></a>
# ## The remainder
#
# The remainder comes from the two ways in which $K_\theta f$ is not linear. With $v = f - f_0$,
#
# $$
# A = (K_\theta - K)\,v, \qquad B = (K_\theta - K - \delta\dot K)\,f_0
# $$
#
# are the interaction of the two unknowns and the curvature in $\theta$. Section 5.2 of the paper
# writes $R_n$ exactly as six terms:
#
# $$
# \begin{aligned}
# R_n ={}& \sqrt n\,\langle A, \zeta^{(2)}\rangle + \sqrt n\,\langle B, \zeta^{(2)}\rangle
#   - \tfrac n2 \|A + B\|^2 \\
#   &- n\langle B, Kv + \delta\dot K f_0\rangle - n\langle A, \delta\dot K f_0\rangle
#   - n\langle A, Kv\rangle .
# \end{aligned}
# $$
#
# An identity should hold far from the truth too. We compare the sum with the definition of $R_n$
# for values of $\theta$ all over $\Theta$, each with its own random $f$ and noise.


# %%
def six_terms(delta, v, zeta):
    change = hb.evolve(theta + delta, np.ones(m), T) - a0
    A, B = change * v, change * f0 - delta * slope
    by_f, by_theta = a0 * v, delta * slope
    random = np.sqrt(n) * np.array([A @ zeta, B @ zeta])
    fixed = [(A + B) @ (A + B) / 2, B @ (by_f + by_theta), A @ by_theta, A @ by_f]
    return np.concatenate([random, -n * np.array(fixed)])


terms, defined = [], []
for shift, zeta in zip(delta, noise, strict=False):
    v = rng.standard_normal(m) * f0
    local = np.sqrt(n) * shift, np.sqrt(n) * v
    defined.append(log_ratio(*local, n, zeta) - expansion(*local, zeta))
    terms.append(six_terms(shift, v, zeta[1]))
terms = np.array(terms)

# %% tags=["hide-input"]
for check, claim, count in [
    (checks.must, "Relative error of the six terms", 6),
    (checks.control, "Relative error without the sixth", 5),
]:
    error = np.abs(terms[:, :count].sum(axis=1) - defined).max() / np.abs(terms).max()
    check(claim, "§5.2", 0, error, tolerance=1e-9)

# %% [markdown]
# ### Why the rate must beat $n^{-1/4}$
#
# The proof needs $R_n/(1 + n\delta^2)$ to vanish *uniformly* over a neighbourhood of radius
# $\varepsilon_n$. Random points would miss the worst case, but we can find it. For a given
# $\delta$, every term but the third is linear or diagonally quadratic in $v$, so its supremum over
# $\|v\| \le \varepsilon_n$ has a closed form. For the third we use the triangle inequality.
#
# We take $\varepsilon_n = n^{-r}$ and $|\delta| \le \varepsilon_n\theta_0$, and measure $\delta$ in
# units of $\theta_0$ in the denominator too. This changes only constants, and frees the result from
# the unit of time.


# %%
def suprema(n, r):
    """The largest size of each term over the neighbourhood, divided by 1 + n(δ/θ₀)²."""
    radius, zeta, length = n**-r, noise[0, 1], np.linalg.norm
    relative = np.geomspace(0.01 / np.sqrt(n), min(radius, 0.9), 150)
    relative = np.concatenate([-relative, relative])
    delta = theta * relative[:, None]
    change = a0 * np.expm1(np.minimum(-delta * decay_rate[:m], 700))
    B = change * f0 - delta * slope
    sizes = [
        np.sqrt(n) * radius * length(change * zeta, axis=1),
        np.sqrt(n) * np.abs(B @ zeta),
        n / 2 * (radius * np.abs(change).max(axis=1) + length(B, axis=1)) ** 2,
        n * (radius * length(a0 * B, axis=1) + np.abs((B * delta) @ slope)),
        n * radius * length(change * delta * slope, axis=1),
        n * radius**2 * np.abs(change * a0).max(axis=1),
    ]
    return (sizes / (1 + n * relative**2)).max(axis=1)


r = hb.SeriesPrior(alpha).rate_exponent(beta)
far_n = np.logspace(2, 20, 19)
envelopes = {}
for rate in (r, 1 / 4, 1 / 5):
    envelopes[rate] = np.array([suprema(step, rate) for step in far_n])

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.4))
for index, colour in enumerate(plots.sequence(5)):
    left.loglog(far_n, envelopes[r][:, index], color=colour, lw=1.2, label=index + 1)
left.loglog(far_n, envelopes[r][:, 5], color=plots.PREDICTION, lw=2.5, label=6)
left.set(xlabel="signal-to-noise ratio $n$", ylabel="supremum of each term")
left.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=0.8)
for rate, label, colour, style in [
    (r, f"$r$ = {r:.3g}", plots.PREDICTION, "-"),
    (1 / 4, "¼", plots.DATA, ":"),
    (1 / 5, "⅕ (control)", plots.CONTROL, "--"),
]:
    right.loglog(far_n, envelopes[rate].sum(axis=1), style, color=colour, label=label)
right.set(xlabel="signal-to-noise ratio $n$", ylabel="sum of the six")
right.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=0.8)
show(
    fig,
    "fig-remainder",
    f"Left: the six terms at their worst, for the exponent $r$ = {r:.3g} that α = {number(alpha)} "
    f"and β = {number(beta)} give. Right: their sum, for three exponents.",
    "Six curves against n, and three sums, which vanish only if r is above a quarter.",
)

at, sixth = between(far_n), exponent(envelopes[r][:, 5], far_n)
claim = r"Exponent of $n$ in the sixth term, against $\frac12 - 2r$"
checks.asymptotic(claim, "§5.2", 0.5 - 2 * r, sixth, tolerance=0.01, at=at)
claim = "Exponent of $n$ in the sum of the six suprema"
whole = {rate: exponent(sizes.sum(axis=1), far_n) for rate, sizes in envelopes.items()}
checks.asymptotic(claim, "§5.2", "below 0", whole[r], holds=whole[r] < -1e-3, at=at)
checks.control(f"{claim}, at $r = 1/5$", "§5.2", "below 0", whole[0.2], holds=whole[0.2] < -1e-3)

# %% [markdown]
# Five of the terms are in the end no larger than a multiple of $\varepsilon_n$. The sixth,
# $n\langle A, Kv\rangle$, is quadratic in the error of $f$ and of order
# $\sqrt n\,\varepsilon_n^2$. It vanishes exactly when $n\varepsilon_n^4 \to 0$, and that is where
# the [zone](#sec-zone) comes from.

# %% tags=["remove-input"]
say(
    f"Here $r$ = {r:.3g}, "
    + (
        "which is above ¼. The supremum is a worst case over all $f$ near $f_0$, so it can be slow "
        "to vanish even when the posterior is already close to its limit."
        if r > 0.25
        else "which is not above ¼. The proof stops at this step, and the theorem promises nothing."
    )
)

# %% [markdown]
# <a id="sec-contraction"></a>
# ## Posterior contraction
#
# Step 3 has two conditions. Condition (10) says that the posterior of $(\theta, f)$ gathers within
# a multiple of $\varepsilon_n$ of the truth, in the norm $\|\cdot\|_L$. Condition (11) says the
# same of $f$, at half the radius, when $\theta_0$ is known. Both also confine $f$ to a *sieve*, a
# set that holds nearly all of the prior but is not too large.
#
# We measure the distances for the series prior, under which $f$ is normal given $\theta$ and the
# data, mode by mode. As in [Priors](#sec-concentration), we keep many more modes than the data
# resolve, or we would be measuring a parametric problem. The paper leaves the multiple open, and we
# take $4\varepsilon_n$. We do not test draws for membership of the sieve, but compute below the
# bound (14) from which the paper deduces it.

# %%
series, modes = hb.SeriesPrior(alpha), max(rate_modes, 2 * m)
long_f0, variances = hb.power_law(beta, modes), series.variances(modes)
long_slope = hb.evolve_derivative(theta, long_f0, T)
rate_n = min((modes / 6) ** (1 + 2 * alpha), n_max) * np.logspace(-4, 0, 5)
epsilon = np.array([hb.contraction_rate(long_f0, series, step) for step in rate_n])


def distances(data, theta_draws):
    """The L-distance from the truth of each θ, paired with a draw of f given that θ."""
    a = np.exp(-np.outer(theta_draws, decay_rate[:modes]))
    precision = data.n * (1 + a**2) + 1 / variances
    mean = data.n * (data.x1 + a * data.x2) / precision
    v = mean + rng.standard_normal(a.shape) / np.sqrt(precision) - long_f0
    second = np.outer(theta_draws - theta, long_slope) + a_true[:modes] * v
    return np.sqrt(np.sum(v**2 + second**2, axis=1))


data_sets, draws = 20, int(np.clip(replicates // 100, 10, 100))
joint, known = np.empty((2, rate_n.size, data_sets, draws))
for i, j in np.ndindex(rate_n.size, data_sets):
    data = hb.simulate(theta, long_f0, rate_n[i], T, rng=rng)
    post = hb.posterior(data, series, bounds=bounds)
    joint[i, j] = distances(data, post.rvs(draws, rng=rng))
    known[i, j] = distances(data, np.full(draws, theta))

# %% [markdown]
# The paper derives (10) from three properties of the prior, and (11) in much the same way. Its
# sieve $\mathcal F_n$ holds the functions within $\varepsilon_n$ of the RKHS ball of radius
# $M\sqrt n\,\varepsilon_n$. On the scale of $n\varepsilon_n^2$, the prior must have
#
# - **(12)** enough mass near the truth;
# - **(13)** a sieve that few balls of radius about $\varepsilon_n$ can cover;
# - **(14)** almost no mass outside the sieve, $e^{-65n\varepsilon_n^2}$ at most.
#
# The single parameter $\theta$ adds only a multiple of $\log n$ to the first two exponents, so we
# compute the part that belongs to $f$. For (12) we get the exact mass within $2\varepsilon_n$ by
# inverting a Laplace transform. For (13) we bound the entropy by comparing volumes, since the RKHS
# ball is an ellipsoid. For (14) we evaluate Borell's inequality, for which $M = 13$ is enough.

# %%
M, budget = 13, rate_n * epsilon**2


def log_mass(radius):
    """log π(‖f − f₀‖ ≤ radius)."""

    def log_transform(z):
        w = 2 * np.outer(z, variances)
        return -np.log1p(w).sum(axis=1) / 2 - z * (long_f0**2 / (1 + w)).sum(axis=1)

    return smallball.log_cdf(log_transform, radius**2)


near_truth = -np.array([log_mass(2 * radius) for radius in epsilon])

# The ellipsoid's semi-axes, over ε. Only those above 1 need covering.
semi_axes = M * np.sqrt(np.outer(rate_n, series.variances(10**5)))
entropy = np.sum(np.log(3 * semi_axes) * (semi_axes > 1), axis=1)

centred = np.array([smallball.log_gaussian_ball(variances, radius) for radius in epsilon])
quantile = special.ndtri_exp(np.minimum(centred, -1e-9))  # rounding down keeps it a bound
outside = -special.log_ndtr(-quantile - M * np.sqrt(budget))

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.6))
for sample, label, style in [(joint, "(10)", "o-"), (known, "(11)", "x:")]:
    radius = np.quantile(sample, 0.95, axis=(1, 2))
    left.loglog(rate_n, radius, style, color=plots.POSTERIOR, ms=6, label=label)
left.loglog(rate_n, epsilon, "--", color=plots.PREDICTION, label=r"$\varepsilon_n$")
left.loglog(rate_n, rate_n**-0.5, "--", color=plots.CONTROL, label=r"$n^{-1/2}$")
left.set(xlabel="signal-to-noise ratio $n$", ylabel="radius holding 95%")
for values, label, marker in [
    (near_truth, "(12)", "o"),
    (entropy, "(13)", "s"),
    (outside, "(14)", "^"),
]:
    ratio = np.where(values > 1e-3 * budget, values / budget, np.nan)
    right.loglog(rate_n, ratio, f"{marker}-", color=plots.PRIOR, ms=6, lw=1, label=label)
right.set(xlabel="signal-to-noise ratio $n$", ylabel=r"exponent / $n\varepsilon_n^2$")
for ax in (left, right):
    ax.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
show(
    fig,
    "fig-contraction",
    f"Left: the radius that holds 95% of {draws * data_sets:,} posterior draws from {data_sets} "
    "data sets, with θ unknown (10) and known (11). Right: the exponents in (12) to (14), over "
    r"$n\varepsilon_n^2$. The first two must stay bounded, and the third must stay above 65.",
    "Posterior radii against n beside the contraction rate, and three ratios against n.",
)

at = f"n = {number(rate_n[-1], 2)}"
for sample, place, multiple in [(joint, "(10)", 4), (known, "(11)", 2)]:
    mass = np.mean(sample[-1] <= multiple * epsilon[-1], axis=1)
    claim = rf"Posterior mass within ${multiple}\varepsilon_n$"
    checks.asymptotic(
        claim, place, 1, mass.mean(), error=standard_error(mass), tolerance=0.01, at=at
    )
mass = np.mean(joint[-1] <= rate_n[-1] ** -0.5, axis=1)
claim = "Posterior mass within $n^{-1/2}$"
checks.control(claim, "(10)", 1, mass.mean(), error=standard_error(mass), tolerance=0.01)

claim = r"Largest $-\log$ prior mass within $2\varepsilon_n$, over $n\varepsilon_n^2$"
checks.must(claim, "(12)", 1, (near_truth / budget).max(), relation="<=")
claim = r"$-\log$ prior mass within $\varepsilon_n$, over $n\varepsilon_n^2$, held to ¼"
checks.control(claim, "(12)", 0.25, -log_mass(epsilon[-1]) / budget[-1], relation="<=")
checks.asymptotic(
    r"Exponent of $n$ in the entropy bound, against that in $n\varepsilon_n^2$",
    "(13)",
    exponent(budget, rate_n),
    exponent(entropy, rate_n),
    relation="<=",
    tolerance=0.05,
    at=between(rate_n),
)
claim = r"Least $-\log$ of the bound on the mass outside the sieve, over $n\varepsilon_n^2$"
checks.must(claim, "(14)", 65, (outside / budget).min(), relation=">=")

# %% tags=["remove-input"]
multiple = np.quantile(joint, 0.95, axis=(1, 2)) / epsilon
say(
    rf"""
    Over these four decades of $n$, the rate $\varepsilon_n$ falls by a factor of
    {number(epsilon[0] / epsilon[-1], 2)}, and the posterior's radius stays between
    {number(multiple.min(), 2)} and {number(multiple.max(), 2)} times $\varepsilon_n$.
    """
)

# %% [markdown]
# ## The theorem itself
#
# Finally we test the conclusion, for each family of [priors](priors.ipynb). For every simulated
# data set, `study` computes the exact posterior and that data set's own normal limit. It reports
# three averages:
#
# - the total-variation **distance** between the two, from 0 to 1 (the paper's norm is twice this),
#   which should tend to 0;
# - the **coverage** of the central 95% credible interval, which should tend to 0.95;
# - the **efficiency** of the posterior mean, $1/(n\tilde I)$ over its mean squared error, which
#   should tend to 1.
#
# The control is a series prior scaled down by $\sqrt n$. It holds $f$ at the level of the noise, so
# it never learns $f_0$, and no rate $\varepsilon_n \to 0$ exists.

# %%
families = {
    "series": lambda n: hb.SeriesPrior(alpha),
    "integrated BM": lambda n: hb.IntegratedBrownianPrior(order=int(alpha)),
    "Riemann-Liouville": lambda n: hb.RiemannLiouvillePrior(alpha),
    "Matérn": lambda n: hb.MaternPrior(alpha),
    "squared exp.": lambda n: hb.SquaredExponentialPrior.rescaled(n, alpha),
}
ladder = n_max * np.logspace(-6, 0, 7)
settings = {"T": T, "bounds": bounds, "rng": seed, "progress": False}
studies = {
    name: hb.study(theta, f0, family, ladder, replicates=replicates, **settings)
    for name, family in families.items()
}

informative = 1e4 * onset
stubborn = hb.SeriesPrior(alpha, scale=informative**-0.5)
control = hb.study(theta, f0, stubborn, informative, replicates=200, **settings).iloc[0]

# %% tags=["hide-input"]
measures = {"tv": ("distance", 0), "coverage": ("coverage", 0.95), "efficiency": ("efficiency", 1)}
fig, axes = plt.subplots(3, 1, figsize=(plots.WIDTH, 7), sharex=True)
for ax, (column, (label, target)) in zip(axes, measures.items(), strict=True):
    for (name, result), colour, marker in zip(
        studies.items(), plots.sequence(5), "osD^v", strict=True
    ):
        spread = 2 * result[f"{column}_se"]
        ax.errorbar(ladder, result[column], spread, color=colour, marker=marker, lw=1.2, label=name)
    if target:
        ax.axhline(target, color=plots.LIMIT, ls="--", zorder=0)
    ax.set(ylabel=label, xscale="log")
axes[0].set_yscale("log")
if max(result["efficiency"].max() for result in studies.values()) > 5:
    axes[2].set_yscale("log")
axes[2].set_xlabel("signal-to-noise ratio $n$")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "fig-theorem",
    f"Theorem 2.1, measured on {replicates:,} data sets a point, with bars of two standard errors. "
    "Dashed lines mark the limits. All points share their noise, so their errors move together.",
    "Distance to the normal limit, coverage and efficiency against n, for five families of priors.",
)

# %% tags=["remove-input"]
final = pd.DataFrame({name: result.iloc[-1] for name, result in studies.items()}).T
regularity = {name: family(n_max).alpha for name, family in families.items()}
table(
    pd.DataFrame(
        {
            "α": regularity,
            "in the zone": {name: f(n_max).in_zone(beta) for name, f in families.items()},
            **{label: final[column].astype(float) for column, (label, _) in measures.items()},
        }
    ),
    digits=3,
)
close = ["none", "one", "two", "three", "four", "each"][(final["tv"] <= 0.02).sum()]
worst = min(studies, key=lambda name: studies[name]["coverage"].min())
dip = studies[worst].loc[studies[worst]["coverage"].idxmin()]
say(
    f"""
    The table is for $n$ = {number(n_max)}, where the distance is at most 0.02 for
    {close} of the five families. The lowest coverage anywhere in
    the figure is {dip["coverage"]:.3f}, for {worst} at $n$ = {number(dip["n"])}. The zone is that
    of the truth's Sobolev smoothness, which is [only a guide](#erratum-smoothness) for priors other
    than the series.
    """
)
if max(result["efficiency"].max() for result in studies.values()) > 1.1:
    say(
        """
        An efficiency above 1 is no paradox. The bound is about the limit, and at a finite $n$ the
        priors on θ and $f$ can pull the estimate towards this particular truth.
        """
    )

# %% [markdown]
# One doubt remains. With $m$ fixed and $n$ growing, the data in the end resolve every observed
# mode. The problem is then parametric, and a normal limit would be no surprise. So we repeat the
# largest $n$ with the longer model of the last section, on fewer data sets.

# %%
fewer = max(replicates // 10, 200)
longer = hb.study(theta, long_f0, families.values(), n_max, replicates=fewer, **settings)

# %% tags=["remove-input"]
longer.index = final.index
table(
    {f"distance, $m$ = {m}": final["tv"].astype(float), f"$m$ = {modes:,}": longer["tv"]}, digits=2
)
changed = final.index[(longer["tv"] <= 0.02) != (final["tv"] <= 0.02)]
resolved = n_max ** (1 / (1 + 2 * alpha))
say(
    rf"At this $n$ the data resolve about $n^{{1/(1+2\alpha)}}$ = {number(resolved, 2)} modes, "
    + ("so the longer model has some to spare. " if resolved < modes else "more than even these. ")
    + (
        f"The verdict on the distance depends on $m$ for: {', '.join(changed)}."
        if changed.size
        else "No distance crosses our tolerance of 0.02 when the modes are added."
    )
)

# %% tags=["remove-input", "remove-output"]
for column, (label, target) in measures.items():
    tolerance = 0.02 if column == "tv" else 0
    for name, row in final.iterrows():
        outside_zone = "" if families[name](n_max).in_zone(beta) else " (outside the zone)"
        checks.asymptotic(
            f"{label.capitalize()}, {name}{outside_zone}",
            "Theorem 2.1",
            target,
            row[column],
            error=row[f"{column}_se"],
            tolerance=tolerance,
            at=f"n = {number(n_max)}",
        )
    checks.control(
        f"{label.capitalize()}, with a prior that cannot learn, at n = {number(informative)}",
        "Theorem 2.1",
        target,
        control[column],
        error=control[f"{column}_se"],
        tolerance=tolerance,
    )

# %% [markdown]
# <a id="sec-verdicts"></a>
# ## Verdicts
#
# A number after ± is a Monte Carlo standard error. Computation at one truth and finitely many $n$
# can refute a bound, but it proves nothing: agreement here is evidence that we have read the paper
# correctly, and that its limit is reached at the $n$ shown.

# %% tags=["remove-input"]
verdicts = pd.Series([row["verdict"] for row in checks.rows.values()])
counts = {
    name: int(verdicts.str.startswith(start).sum())
    for name, start in {
        "held": "holds",
        "agreed": "agrees",
        "not_reached": "not reached",
        "false_as_printed": "false",
        "controls": "control",
    }.items()
}
say(
    f"""
    All {counts["held"]} identities and inequalities hold, with Lemma 5.1 corrected, and all
    {counts["controls"]} controls fail. What we measured agrees with {counts["agreed"]} of the
    {counts["agreed"] + counts["not_reached"]} claims about limits. The {counts["false_as_printed"]}
    rows marked false concern the printed constants of Lemma 5.1 (iii) and (iv).
    """
)
checks.table()
record(
    checks=len(verdicts),
    **counts,
    data_sets=replicates * len(families) * ladder.size,
    series_distance=final.loc["series", "tv"],
    series_coverage=final.loc["series", "coverage"],
    greatest_distance=final["tv"].max(),
    lowest_coverage=dip["coverage"],
    norm_iii=norm_iii,
    bound_iii=bound_iii,
    norm_iv=norm_iv,
    bound_iv=bound_iv,
)

# %% [markdown]
# ## Exercises
#
# **1.** Use step 2 to find $\Delta$ in terms of the noise, and confirm its variance.
#
# <details><summary>Solution</summary>
#
# The part of the expansion that involves $h$ alone is $hW(1, -\gamma) - \tfrac12 h^2\tilde I$. It
# peaks at $\Delta = W(1, -\gamma)/\tilde I$. Inserting $\gamma_k = a_k\dot a_k f_{0,k}/(1+a_k^2)$,
#
# $$
# \Delta = \frac1{\tilde I} \sum_k \frac{\dot a_k f_{0,k}}{1 + a_k^2}
#   \big(\zeta^{(2)}_k - a_k\zeta^{(1)}_k\big).
# $$
#
# The variance of $W(1, -\gamma)$ is $\|1, -\gamma\|_L^2 = \tilde I$, so that of $\Delta$ is
# $1/\tilde I$.
#
# </details>
#
# **2.** What is the best constant $c$ in $\|\dot K_\theta\| \le c/\theta$? Why does the control
# for part (i) fail?
#
# <details><summary>Solution</summary>
#
# With $x = \theta\pi^2Tk^2$, the entries of $\theta\dot K_\theta$ have size $xe^{-x}$, which peaks
# at $x = 1$. So $c = 1/e$, which lies between the control's $\tfrac13$ and the lemma's $\tfrac12$.
#
# </details>
#
# **3.** Rerun the chapter with $\alpha = 3$, outside the zone. Which step of the proof breaks? Does
# the conclusion break with it?
#
# <details><summary>Solution</summary>
#
# At $\beta = \tfrac32$ the exponent is $r = \tfrac3{14}$, so the sixth term of the remainder grows
# like $n^{1/14}$. Yet the distance for the series prior still falls. The sixth term is at its worst
# when the whole error of $f$ lies in the first few modes, whereas a smooth series prior makes its
# errors in high modes, which $K$ wipes out. [Simulations](simulations.ipynb) follows this up.
#
# </details>
#
# ## Rerun this chapter
#
# ```bash
# papermill book/theorem_checks.ipynb out.ipynb -p alpha 3
# ```
