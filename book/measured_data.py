# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Diffusivity from a temperature log
#
# A few thermometers lie along a rod, or down a hole in soil or ice, and a logger reads them
# hundreds of times. What is the diffusivity $\theta$ of the material, and how sure can we be?
#
# We let the two outer sensors drive the heat equation, and choose $\theta$ so that it predicts the
# inner ones. We then ask how far the answer moves without each sensor, and from one stretch of time
# to another. That disagreement goes into the interval along with the noise.

# %% tags=["parameters"]
data: str = ""  # the log, as CSV, TSV, text or xlsx; empty for the worked example
time: list[str] = ["time"]  # the column of times, or a date and a clock column
sensors: str = ""  # each sensor's column and position, joined by equals signs
position: str = ""  # for a table with one reading a row, the column of positions
value: str = ""  # for such a table, the column of temperatures
start: str = ""  # the first time to use, a number or a date; empty for all
end: str = ""  # the last time to use; empty for all
position_unit: str = "m"  # the unit of the positions
time_unit: str = "s"  # the unit of the times, if they are plain numbers
temperature_unit: str = "°C"  # the unit of the temperatures, for the labels
loss: bool = True  # whether heat may leave through the sides
date_order: str = "auto"  # day or month first, if the file leaves that open
time_format: str = ""  # a strptime format, for dates in an unusual spelling
decimal: str = "auto"  # point or comma, if the file leaves the decimal mark open
missing: list[str] = []  # further words or numbers that stand for no reading
encoding: str = "utf-8-sig"  # the encoding of a text file, such as cp1252 or utf-16
diffusivity: float = 35.0  # the worked example's true diffusivity, in mm²/s
noise: float = 0.05  # the sd of the worked example's noise, in degrees
replicates: int = 30  # how many times the worked example is repeated
seed: int = 0  # the seed of the worked example

# %% tags=["hide-input"]
from heatbvm.notebook import check_parameters

MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000, "in": 25.4, "ft": 304.8}
SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
DAY_FIRST = {"auto": None, "day": True, "month": False}
DECIMAL_MARKS = {"auto": None, "point": ".", "comma": ","}

if isinstance(sensors, dict):  # as a YAML file would give it
    sensors = ", ".join(f"{name}={x}" for name, x in sensors.items())
check_parameters(
    globals(),
    position_unit=set(MILLIMETRES),
    time_unit=set(SECONDS),
    date_order=set(DAY_FIRST),
    decimal=set(DECIMAL_MARKS),
    diffusivity=(10, 200),
    noise=(0.001, 0.2),
    replicates=(5, 2000),
)

import re
import shlex
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import interpolate, linalg, signal

import heatbvm as hb
from heatbvm import notebook, plots
from heatbvm.notebook import Checks, ParameterError, number, plain, say, show, table

plots.use_style()
warnings.filterwarnings("ignore", category=UserWarning, module="__main__")  # we print the notes

PAIR = r"\s*([^=]+?)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:[,;\s]|$)"
pairs = re.findall(PAIR, sensors)
places = {name: float(x) for name, x in pairs}
if re.sub(PAIR, "", sensors).strip() or len(places) < len(pairs):
    raise ParameterError(f'sensors must name each once, as "T1=0.04, T2=0.09", got {sensors!r}')

example = not data
if example and (places or position or value or (position_unit, time_unit) != ("m", "s")):
    raise ParameterError("columns and units describe a file: name it with -p data FILE")
if not example and not Path(data).expanduser().is_file():
    raise ParameterError(f"data must be a file, but there is no {data!r} in {Path.cwd()}")
if not example and not (places or (position and value)):
    raise ParameterError(
        'say where the sensors are: -p sensors "T1=0.04, T2=0.09, T3=0.13" for a column a sensor, '
        "or -p position COLUMN -p value COLUMN for a table with one reading a row"
    )

# %% [markdown]
# ## The record

# %% tags=["remove-input"]
if example:
    say(f"""
    **The record on this page is simulated**, so that we know the answer: $\\theta_0$ =
    {number(diffusivity)} mm²/s. A rod 40 cm long starts with a warm patch in its middle and loses
    heat to the room, while a heater at one tip switches on or off every five minutes. A
    finite-difference solver, which shares no code with the fit, gives its temperatures. Each sensor
    adds an offset and noise of sd {number(noise)}° that wanders slowly, and loses one reading in
    twenty. We write all this to a file as a logger would, and read it back. With `-p data rod.csv`
    the page becomes a report on your own file: the commands are at the end.
    """)

# %% tags=["hide-input"]
NODES = np.linspace(0, 0.4, 201)  # metres
SITES = np.linspace(0.03, 0.33, 7)
CLOCK = np.arange(0, 3000, 5.0)  # seconds


def heated_rod(theta):
    """Finite differences in x and matrix exponentials in t: no sine mode, and no heatbvm."""
    size, dx = NODES.size, NODES[1]
    second = np.eye(size, k=1) - 2 * np.eye(size) + np.eye(size, k=-1)
    second[0, 1] = second[-1, -2] = 2  # no heat crosses the tips, but for the heater's
    flow = np.zeros((size + 1, size + 1))  # the last state is the heater's power
    flow[:size, :size] = theta * second / dx**2 - np.eye(size) / 1000
    flow[0, size] = 2 * theta * 300 / dx
    step = linalg.expm(flow * CLOCK[1])
    rise = [10 * np.exp(-(((NODES - 0.2) / 0.06) ** 2))]
    for now in CLOCK[:-1]:
        rise.append((step @ np.append(rise[-1], now % 600 < 300))[:size])
    return interpolate.CubicSpline(NODES, 20 + np.array(rise), axis=1)


def logged(temperatures, rng):
    """What a logger makes of them: offsets, slowly wandering noise and lost readings."""
    shocks = rng.normal(0, noise * np.sqrt(1 - 0.9**2), (CLOCK.size + 100, SITES.size))
    wander = signal.lfilter([1], [1, -0.9], shocks, axis=0)[100:]
    readings = temperatures + rng.normal(0, 0.5, SITES.size) + wander
    return np.where(rng.random(readings.shape) < 0.05, np.nan, readings)


if example:
    rng, rod = np.random.default_rng(seed), heated_rod(diffusivity * 1e-6)
    places = {f"T{j + 1}": x for j, x in enumerate(SITES)}
    folder = tempfile.TemporaryDirectory()
    data, time = Path(folder.name, "simulated.csv"), ["time"]
    log = pd.DataFrame(logged(rod(SITES), rng), pd.Index(CLOCK, name="time"), list(places))
    log.to_csv(data, float_format="%.3f", na_rep="-9999")

# %%
try:
    record = hb.read_record(
        data,
        time=time,
        sensors=places or None,
        position=position or None,
        value=value or None,
        start=start or None,
        end=end or None,
        dayfirst=DAY_FIRST[date_order],
        time_format=time_format or None,
        decimal=DECIMAL_MARKS[decimal],
        missing=missing,
        encoding=encoding,
    )
    fit = hb.fit_record(record, loss=loss)
except ValueError as error:  # give the remedy in this chapter's terms
    text = str(error).replace("dayfirst=True or False", "-p date_order day or month")
    text = text.replace("loss=False", "-p loss False")
    raise ParameterError(text.replace("decimal=',' or '.'", "-p decimal comma or point")) from None

# %% tags=["remove-input"]
if record.origin is not None:
    time_unit = "s"
to_mm2 = MILLIMETRES[position_unit] ** 2 / SECONDS[time_unit]
estimate, (low, high) = fit.mean() * to_mm2, np.array(fit.interval(0.95)) * to_mm2
digits = int(np.clip(2 - np.log10(high / low - 1), 3, 6))

duration = np.ptp(record.times) * SECONDS[time_unit]
axis_unit = "d" if duration > 4e5 else "h" if duration > 2e4 else "min" if duration > 600 else "s"
to_axis = SECONDS[time_unit] / SECONDS[axis_unit]
clock = record.times * to_axis
since = "" if record.origin is None else f" since {record.origin:%Y-%m-%d %H:%M}"
time_label, degrees = f"time ({axis_unit}){since}", temperature_unit.replace("$", r"\$")

own_units = f"{position_unit}²/{time_unit}"
converted = f", which is {number(fit.mean(), digits)} {own_units}" if to_mm2 != 1 else ""
say(f"""
The file {plain(Path(data).name)} gives {number(record.times.size)} times over
{number(np.ptp(clock), 3)} {axis_unit}, from {record.positions.size} sensors. Of its readings,
{np.isnan(record.temperatures).mean():.1%} are missing. The result is

> **θ = {number(estimate, digits)} mm²/s**{converted}, with a 95% interval from
> **{number(low, digits)} to {number(high, digits)} mm²/s**.
""")
if fit.notes:
    say("Notes from reading and fitting:\n\n" + "\n".join(f"- {plain(note)}" for note in fit.notes))
notebook.record(estimate=estimate, low=low, high=high)

# %% tags=["hide-input"]
colours = plots.sequence(record.positions.size)
labels = [f"{x:g} {position_unit}" for x in record.positions]
fig, ax = plt.subplots()
for readings, colour, label in zip(record.temperatures.T, colours, labels, strict=True):
    ax.plot(clock, readings, ".", markersize=1.5, color=colour, label=label)
ax.set(xlabel=time_label, ylabel=f"temperature ({degrees})")
fig.legend(loc="outside right upper", markerscale=6, ncols=1 + len(labels) // 15, handletextpad=0)
show(
    fig,
    "fig-record",
    "The readings, coloured by the position of the sensor.",
    "Temperature against time, with one trace for each sensor.",
)

# %% [markdown]
# ## The model
#
# The heat paper of Magra and van Zanten has a rod with cold ends and insulated sides, seen twice.
# A log calls for more. Between the outer sensors, at $x = 0$ and $x = L$, we take
#
# $$ \partial_t u = \theta\,\partial_x^2 u - h\,(u - u_{\text{room}}). $$
#
# The ends $u(0, t) = A(t)$ and $u(L, t) = B(t)$ are what those two sensors read, and $h \ge 0$ is
# the rate at which heat leaves through the sides. An inner sensor at $x_j$ reads $u(x_j, t)$, plus
# a constant offset, plus noise.
#
# The sine basis still solves the problem. The coefficient $b_k$ of $\sin(k\pi x/L)$ in
# $u - u_{\text{room}}$ decays at the rate $\lambda_k = \theta(k\pi/L)^2 + h$, and the ends feed it.
# With $A$ and $B$ measured from the room's temperature,
#
# $$ \dot b_k = -\lambda_k b_k + \frac{2\pi k\theta}{L^2}\bigl(A - (-1)^k B\bigr). $$
#
# We join the readings of each end by a smooth curve and integrate this exactly, so the time steps
# may be uneven. The initial profile $f$, the offsets and $u_{\text{room}}$ enter linearly. As in
# the paper, $f$ has a series prior, here a wide one, and is integrated out in closed form. Only
# $\theta$ and $h$ are left to find. After a long gap in the log the model starts again from a new
# unknown profile.
#
# The outer sensors are noisy too, and a small $\theta$ lets less of their noise through to the
# inner ones, so plain least squares would put $\theta$ too low. We therefore divide the sum of
# squares by the value that noise alone would give it at each $\theta$ and $h$, and minimise that.
#
# ## Data against fit

# %% tags=["hide-input"]
inner = np.flatnonzero(~np.isnan(fit.residuals).all(axis=0))
shown = inner[np.unique(np.linspace(0, inner.size - 1, 12).round().astype(int))]
steps = np.diff(clock)
breaks = np.flatnonzero(steps > max(20 * np.median(steps), np.ptp(clock) / 100)) + 1


def panels(height):
    fig, axes = plt.subplots(
        shown.size, sharex=True, squeeze=False, figsize=(plots.WIDTH, 1 + height * shown.size)
    )
    for ax, j in zip(axes[:, 0], shown, strict=True):
        ax.set_ylabel(labels[j], fontsize=10)
    axes[-1, 0].set_xlabel(time_label)
    return fig, axes[:, 0]


fig, axes = panels(0.95)
for ax, j in zip(axes, shown, strict=True):
    ax.plot(clock, record.temperatures[:, j], ".", markersize=3, color=plots.DATA, label="readings")
    curve = pd.Series(fit.fitted[:, j], clock).interpolate("index", limit=5, limit_area="inside")
    broken = np.insert(clock, breaks, np.nan), np.insert(curve.to_numpy(), breaks, np.nan)
    ax.plot(*broken, color=plots.POSTERIOR, linewidth=1, label="fit")
fig.supylabel(f"temperature ({degrees})")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
which = "each inner sensor" if shown.size == inner.size else f"{shown.size} of the inner sensors"
show(
    fig,
    "fig-record-fit",
    f"The readings and the fitted temperature at {which}. Each panel has its own scale.",
    "A panel for each inner sensor, with the fitted curve drawn over the readings.",
)

fig, axes = panels(0.7)
for ax, j in zip(axes, shown, strict=True):
    ax.axhline(0, color=plots.TRUTH, linewidth=0.6)
    ax.plot(clock, fit.residuals[:, j], ".", markersize=1.5, color=plots.DATA)
    ax.set_ylim(np.nanmax(np.abs(fit.residuals)) * np.array([-1.05, 1.05]))
fig.supylabel(f"reading − fit ({degrees})")
show(
    fig,
    "fig-record-residuals",
    "The residuals, on one scale. A pattern that follows the temperature points to a misplaced "
    "sensor, or to something that the model lacks.",
    "A panel for each inner sensor, with its residuals scattered about zero.",
)

# %% tags=["remove-input"]
residuals = pd.DataFrame(fit.residuals[:, inner])
variation = np.nanvar(fit.residuals[:, inner] + fit.fitted[:, inner], axis=0).mean()
memory = np.median([residuals[j].dropna().autocorr() for j in residuals])
cooling = fit.loss_rate / SECONDS[time_unit]
if not loss:
    sides = "Side loss was switched off."
elif cooling * duration < 1e-3:
    sides = "The fit finds no side loss."
else:
    sides = f"The fitted side loss has the time constant $1/h$ = {number(1 / cooling, 3)} s."
say(f"""
The residuals have a root mean square of {number(np.nanstd(fit.residuals), 2)}
{plain(temperature_unit)}, where the inner sensors vary by {number(np.sqrt(variation), 2)}
{plain(temperature_unit)}. One residual is correlated with the next by {number(memory, 2)} (the
median over sensors). {sides}
""")

# %% [markdown]
# ## How far to trust it
#
# The usual error bar assumes that the model is exact and only noise is left. But a sensor may sit
# a millimetre from its mark, or soil may be wetter in one week than the next, and more readings do
# not average such errors away. They show when we fit parts of the record: without each sensor in
# turn, and on each of eight stretches of time.

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, sharey=True)
for ax in (left, right):
    ax.axhspan(low, high, color=plots.POSTERIOR, alpha=0.15, linewidth=0, label="95% interval")
    ax.axhline(estimate, color=plots.POSTERIOR, label="estimate")
    if example:
        ax.axhline(diffusivity, color=plots.TRUTH, linestyle="--", linewidth=1, label="truth")
used = record.positions[[record.names.index(name) for name in fit.without_sensor.index]]
left.plot(used, fit.without_sensor * to_mm2, "o", color=plots.DATA)
left.set(xlabel=f"sensor left out ({position_unit})", ylabel="θ (mm²/s)")
stretches = fit.stretches[(fit.stretches.noise < 0.5) & fit.stretches.theta.notna()]
alone = stretches.theta.to_numpy() * to_mm2
reach = np.abs(alone * np.exp(np.outer([-1, 1], stretches.noise)) - alone)
right.errorbar((stretches.start + stretches.end) / 2 * to_axis, alone, reach, fmt="o", c=plots.DATA)
right.set(xlabel=f"middle of the stretch ({axis_unit})", xlim=(clock[0], clock[-1]))
fig.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3)
show(
    fig,
    "fig-record-stability",
    r"$\theta$ without each sensor (left), and from each stretch alone, give or take one standard "
    r"error from noise (right). A part that does not determine $\theta$ has no point.",
    "Two panels of estimates from parts of the record, over a band that marks the interval.",
)

# %% tags=["remove-input"]
sources = {
    "noise": "noise, with its correlation in time and between sensors",
    "sensors": "disagreement between sensors, beyond noise",
    "time": "disagreement between stretches of time, beyond noise",
}
table({"source": sources.values(), "error of θ": [f"{fit.errors[key]:.2%}" for key in sources]})
say(f"""
The largest is {sources[max(fit.errors, key=fit.errors.get)]}. Noise alone would give a standard
error of {number(fit.noise_std * to_mm2, 2)} mm²/s; the interval corresponds to one of
{number(fit.std() * to_mm2, 2)} mm²/s.
""")

# %% [markdown]
# The first entry comes from the spectrum of the residuals. The second is a jackknife error over
# the sensors, and the third the standard error over the stretches, each less what noise explains.
# The three add in quadrature. We widen the total by a fifth, as Student's $t$ does for eight
# values, and make it the width of a log-normal distribution about the estimate. This is a
# calibrated error bar, not the exact posterior of a model.
#
# No refit can reveal an error that all parts share. If every distance is 1% too long, $\theta$ is
# 2% too high. In layered ground, $\theta$ is an average that favours the layers where the
# temperature moves most. And the ends must be read often enough to follow them: six times in
# each swing or more.

# %% tags=["remove-input"]
if example:
    say("""
    ### What the paper's assumptions would cost

    We know the truth here, so we can put a price on each assumption. We fit the same simulated
    record with one part of the model switched off at a time. Then we try the paper's model as it
    stands, on the profiles at the start and five minutes later. To give it cold ends, we subtract
    from each profile the straight line between its outer sensors.
    """)

# %% tags=["hide-input"]
if example:
    assumptions = {
        "ends held still": {"moving_ends": False},
        "no side loss": {"loss": False},
        "no offsets": {"offsets": False},
        "a steady start": {"initial_profile": False},
    }
    results = {"the fit above": (estimate, low, high)}
    for name, switch in assumptions.items():
        try:
            other = hb.fit_record(record, **switch)
            results[name] = np.array([other.mean(), *other.interval(0.95)]) * to_mm2
        except ValueError:  # so poor a model that the record no longer determines θ
            results[name] = np.full(3, np.nan)
    white = hb.fit_record(record, loss=loss, correlated_noise=False).noise_std * to_mm2
    results["white noise alone"] = estimate + 1.96 * white * np.array([0, -1, 1])

    filled = pd.DataFrame(record.temperatures).interpolate(limit_direction="both").to_numpy()
    later = min(60, record.times.size - 1)
    before, after = (row - np.linspace(row[0], row[-1], row.size) for row in filled[[0, later]])
    elapsed = (record.times[later] - record.times[0]) / (1000 * np.ptp(SITES)) ** 2
    profiles = hb.Observations.from_profiles(before[1:-1], after[1:-1], noise, T=elapsed)
    paper = hb.posterior(profiles, hb.SeriesPrior(alpha=1.0, scale=30.0), bounds=(1, 1000))
    results["the paper's model"] = (paper.mean(), *paper.interval(0.95))

    costs = pd.DataFrame(results, ["θ (mm²/s)", "from", "to"]).T.rename_axis("assumption")
    covers = (costs["from"] <= diffusivity) & (diffusivity <= costs["to"])
    verdicts = covers.map({True: "yes", False: "no"}).where(costs["to"].notna(), "fit refused")
    table(costs.assign(**{"covers θ₀": verdicts}))

# %% tags=["remove-input"]
if example:
    errors = (costs["θ (mm²/s)"] / diffusivity - 1).abs()
    worst = errors[list(assumptions)].fillna(np.inf).idxmax()
    say(f"""
    The fit above is off by {errors["the fit above"]:.1%}. Of the four simplifications the dearest
    is “{worst}”, and {covers[list(assumptions)].sum()} of their intervals still cover the truth:
    a poor model makes the sensors disagree, which widens the interval. Taking the noise as white
    and the model as exact would make the interval {(high - low) / (3.92 * white):.0f} times
    narrower. The paper's model, with θ uniform from 1 to 1,000 mm²/s, gives
    {number(paper.mean(), 3)} mm²/s. It can only let a profile decay, and here a heater reshapes it.

    ### Is the interval honest?

    One record cannot say, so we simulate {replicates} more. We also repeat each with its sensors
    misplaced by 1 mm (sd) and the fit none the wiser, as on a real bench.
    """)

# %% tags=["hide-input"]
if example:
    rows = []
    for bench, slip in {"in place": 0, "misplaced": 1e-3}.items():
        sites = SITES + rng.normal(0, slip, (replicates, SITES.size))
        fits = [hb.fit_record(hb.Record(CLOCK, SITES, logged(rod(x), rng))) for x in sites]
        needed = 3.92 * np.std([each.mean() for each in fits], ddof=1)
        intervals = {
            "default": [each.interval(0.95) for each in fits],
            "noise alone": [
                each.mean() + np.array([-1.96, 1.96]) * each.noise_std for each in fits
            ],
        }
        for kind, found in intervals.items():
            lows, highs = np.transpose(found)
            hits = np.sum((lows <= diffusivity * 1e-6) & (diffusivity * 1e-6 <= highs))
            rows.append((bench, kind, f"{hits} of {replicates}", np.median(highs - lows) / needed))
    table(pd.DataFrame(rows, columns=["sensors", "interval", "covers θ₀", "width"]), digits=2)

# %% tags=["remove-input"]
if example:
    say(f"""
    A 95% interval should cover in {number(0.95 * replicates, 3)} of {replicates} runs, give or take
    {number(np.sqrt(0.0475 * replicates), 2)}. The width is the median over runs, as a multiple of
    what the estimates' actual spread requires. With the sensors misplaced, noise alone covers in
    {rows[3][2]} runs and the default in {rows[2][2]}. A jackknife over seven sensors is itself
    rough, and comes out too small when their errors happen to agree.

    Last, the sine modes and the finite differences must agree when there is no noise at all.
    """)
    clean, checks = hb.Record(CLOCK, SITES, rod(SITES)), Checks()
    found = [hb.fit_record(clean, loss=on).mean() * 1e6 / diffusivity for on in (True, False)]
    checks.must("Without noise, θ/θ₀ is 1", "–", 1, found[0], tolerance=0.002)
    checks.control("So it is with side loss left out", "–", 1, found[1], tolerance=0.002)

# %% tags=["remove-input"]
COPPER = "T1=0.041, T2=0.086, T3=0.134, T4=0.171, T5=0.220, T6=0.292, T7=0.364"
SOIL = "T_1_1_1=0.05, T_1_2_1=0.1, T_1_3_1=0.2, T_1_4_1=0.3, T_1_5_1=0.4, T_1_6_1=0.5, T_1_7_1=0.6"
ICE = {"time": "datetime", "position": "depth", "value": "temperature", "start": "2014-11-25"}
# The files are not ours to ship, so these figures are stored. A test compares them with fresh fits.
PUBLIC = [
    ("copper bar, periodic", 122, 106, 141, 1.4, "copper/periodic.csv", {"sensors": COPPER}),
    ("copper bar, warming", 121, 104, 140, 1.2, "copper/transient.csv", {"sensors": COPPER}),
    ("glacier ice", 0.971, 0.785, 1.19, 1.8, "ice/borehole.csv", ICE),
    (
        "soil",
        0.779,
        0.634,
        0.946,
        2.9,
        "soil/logger.dat",
        {"time": "TIMESTAMP_END", "sensors": SOIL},
    ),
]


def command(file, settings):
    options = [f"-p {name} {shlex.quote(text)}" for name, text in settings.items()]
    first = f"papermill book/measured_data.ipynb report.ipynb -p data {file}"
    return f"{first} \\\n  {' '.join(options)}"


if example:
    say("""
    ### Three public records

    The same call, with no option changed, gives these results on real measurements. The files are
    not part of the book, so this table is stored and not recomputed with the page. We had these
    records at hand when we designed the interval, so they illustrate it and do not test it.
    """)
    columns = ["record", "θ (mm²/s)", "95% from", "to", "noise alone (%)"]
    table(pd.DataFrame([row[:5] for row in PUBLIC], columns=columns))
    say("""
    A table of copper's conductivity, density and specific heat
    <cite data-cite="calcutt2001">(Calcutt, 2001)</cite> gives 114 mm²/s at 20 °C. Both runs come
    out a little above that, and their intervals reach it because the sensors disagree by several
    times the standard error from noise.

    - **Copper** <cite data-cite="carlosriosch2020">(Carlosriosch, 2020)</cite>, MIT licence.
      `Data/recoleccionEstacionario.txt` is the periodic run and `Data/recoleccionTransitorio.txt`
      the warming one. Each lists the temperatures of seven channels, and below them the times. Put
      the first channel's times beside the temperatures, under the header
      `time,T1,T2,T3,T4,T5,T6,T7`.
    - **Ice**: Rikha Samba Glacier, measured by Tika Ram Gurung (2022), from glenglat
      <cite data-cite="glenglat2025">(Jacquemart et al., 2025)</cite>, CC BY 4.0. In
      `data/gurung2022-rikha-samba/`, keep borehole 248 and join each profile's date and time to its
      measurements, as `datetime,depth,temperature`. We skip the first 15 days, in which the hole
      refreezes.
    - **Soil** <cite data-cite="inkenbrandt2025">(Inkenbrandt, 2025)</cite>, MIT licence. The file
      is `docs/notebooks/21031_Statistics_AmeriFlux37.dat`, unchanged.

    These commands reproduce the four rows.
    """)
    say("```bash\n" + "\n\n".join(command(*row[5:]) for row in PUBLIC) + "\n```")

# %% [markdown]
# ## Running it on a file

# %% tags=["remove-input"]
if example:
    say(r"""
    Name the file, its column of times, and each sensor's column and position. A relative path
    starts where you run the command.

    ```bash
    papermill book/measured_data.ipynb report.ipynb -p data rod.csv \
      -p time seconds -p sensors "T1=4, T2=9, T3=13, T4=17, T5=22" \
      -p position_unit cm -p start 300
    ```

    For a table with one reading a row, give `-p position` and `-p value` as for the ice above.
    `report.ipynb` then speaks of your file alone. Commas, semicolons, tabs, decimal commas, title
    rows and rows of units need no option; a file that could be read in two ways stops the run with
    a message that names the cell. Use five sensors or more if you can, and heat and cool by turns:
    a single warming or cooling tells θ from side loss far less well. Three sensors are the least,
    but they cannot be checked against each other, so the interval then assumes an error of 20%.

    ### Exercises

    **1.** A rod has settled to a steady state. Show that no number of readings determines
    $\theta$. What do they determine?

    <details><summary>Solution</summary>

    With $\partial_t u = 0$ the equation is $u'' = (h/\theta)(u - u_{\text{room}})$, which holds
    only the ratio $h/\theta$. Unknown offsets hide even that. `fit_record` refuses such a record.

    </details>

    **2.** One end of a long rod swings with angular frequency $\omega$. Far from the other end the
    wave is $e^{-px}\cos(\omega t - qx)$. Find $\theta$ from $p$ and $q$. What goes wrong if we
    ignore side loss and use the decay of the amplitude alone?

    <details><summary>Solution</summary>

    Substituting gives $\theta(p + iq)^2 = h + i\omega$. The imaginary part says
    $\theta = \omega/(2pq)$, whatever $h$ is. The real part says $p^2 - q^2 = h/\theta$, so $p > q$,
    and the lossless formula $\omega/(2p^2)$ is too low by the factor $q/p$.

    </details>
    """)
else:
    window = (f" from {plain(start)}" if start else "") + (f" up to {plain(end)}" if end else "")
    say(f"""
    This report is the chapter `measured_data` of heatbvm, run by papermill on {plain(data)}, with
    the times in {plain(" and ".join(time))}{window}. It used these sensors.
    """)
    roles = np.where(np.isin(record.positions, used), "fitted", "left out")
    roles[np.isin(record.positions, used[[0, -1]])] = "end"
    without = fit.without_sensor.reindex(record.names).to_numpy() * to_mm2
    columns = {"sensor": list(map(plain, record.names)), "position": labels, "role": roles}
    table(columns | {"θ without it (mm²/s)": without}, digits=digits)
