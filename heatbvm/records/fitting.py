"""θ from a record, with an interval that counts the record's disagreements with itself."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import fft, optimize, stats

from heatbvm import _checks as check
from heatbvm._checks import Array
from heatbvm.records.record import LEAST_ROWS, Record, screen, unbroken_runs
from heatbvm.records.rod import STRETCHES, Rod, Solution, Terms

MOST_SENSORS, MOST_ROWS = 64, 5_000_000
UNCHECKED = 0.2  # the relative error assumed for sensors too few to leave one out
VAGUE = 0.2  # past this relative error from noise, a best fit may be a chance dip
NEGLIGIBLE = 1e-3  # a part with less of the sensitivity to θ has no say in the interval
POOR_FIT = 0.01  # leaving more of the variance than this unexplained may mean a faulty sensor
WIDENING = stats.t.ppf(0.975, STRETCHES - 1) / stats.norm.ppf(0.975)  # errors rest on few refits
UNDETERMINED = "the record does not determine θ"


@dataclass(frozen=True, eq=False, repr=False)
class RecordFit:
    """A log-normal distribution for θ whose mean is the least-squares estimate, and its evidence.

    θ is in (position unit)² per time unit, and dates count in seconds.
    """

    record: Record
    theta: float
    #: h, the rate of side loss, per time unit.
    loss_rate: float
    #: Relative standard errors: from ``"noise"``, from the bias that noise in the ``"ends"``
    #: causes, and from disagreement beyond noise between ``"sensors"`` and over ``"time"``.
    errors: dict[str, float]
    #: The sd of log θ: those errors in quadrature, widened by Student's t at the 95% level.
    spread: float
    #: Shaped as ``record.temperatures``; NaN for the ends and for readings that were not fitted.
    residuals: Array
    #: θ without each sensor, by name; NaN where the others do not determine it.
    without_sensor: pd.Series
    #: A row for each stretch of time: ``start``, ``end``, θ from it ``alone``, the relative error
    #: of that from ``noise``, and θ ``without`` it.
    stretches: pd.DataFrame
    #: What reading and fitting changed or left out.
    notes: tuple[str, ...]

    @property
    def fitted(self) -> Array:
        """The model's temperatures, offsets included, where there are residuals."""
        return self.record.temperatures - self.residuals

    @property
    def noise_std(self) -> float:
        """The standard error of θ if the model were exact. On real records it is far too small."""
        return self.theta * self.errors["noise"]

    @property
    def distribution(self) -> stats.rv_continuous:
        """The frozen ``scipy.stats.lognorm`` behind the methods below."""
        return stats.lognorm(self.spread, scale=self.theta * np.exp(-(self.spread**2) / 2))

    def mean(self) -> float:
        """The estimate of θ."""
        return self.theta

    def std(self) -> float:
        """Its standard deviation, with every source of error counted."""
        return float(self.distribution.std())

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The central interval of probability `confidence`."""
        low, high = self.distribution.interval(check.probability("confidence", confidence))
        return float(low), float(high)

    def pdf(self, theta: ArrayLike) -> Array:
        """The density at `theta`."""
        return self.distribution.pdf(theta)

    def cdf(self, theta: ArrayLike) -> Array:
        """The probability below `theta`."""
        return self.distribution.cdf(theta)

    def ppf(self, q: ArrayLike) -> Array:
        """The quantiles at the probabilities `q`."""
        return self.distribution.ppf(q)

    def __repr__(self) -> str:
        low, high = self.interval()
        summary = f"θ={self.theta:.4g}, 95% interval {low:.4g} to {high:.4g}"
        return "\n".join([f"RecordFit({summary}, noise_std={self.noise_std:.2g})", *self.notes])


def fit_record(
    record: Record,
    *,
    moving_ends: bool = True,
    loss: bool = True,
    offsets: bool = True,
    initial_profile: bool = True,
    correlated_noise: bool = True,
) -> RecordFit:
    """Fit u_t = θu_xx − h(u − ambient) to the inner sensors, with the outer two as its ends.

    It takes 3 to 64 sensors and up to five million rows, in any units, and starts afresh after
    each long gap. Spikes and dead sensors are left out and listed in the result's ``notes``. A
    record that does not determine θ to within a factor of five raises a ValueError. Three
    sensors cannot be checked against each other: that gives a warning and a wide interval.

    :param moving_ends: if False, each end is held at its mean.
    :param loss: if False, h = 0.
    :param offsets: if False, the sensors are taken as calibrated.
    :param initial_profile: if False, the rod is taken to start in a steady state.
    :param correlated_noise: if False, the noise-only error takes the readings as independent.

    >>> t, x = np.linspace(0, 50, 400)[:, None], np.linspace(0, 2, 6)
    >>> wave = np.exp(-x) * np.cos(t - x)  # solves the heat equation with θ = 1/2
    >>> round(fit_record(Record(t[:, 0], x, wave)).mean(), 3)
    0.5
    """
    if not isinstance(record, Record):
        raise TypeError(f"record must be a Record, such as read_record gives, got {record!r:.80}")
    check.count("the number of sensors", record.positions.size, most=MOST_SENSORS)
    check.count("the number of times", record.times.size, most=MOST_ROWS)
    terms = Terms(bool(moving_ends), bool(loss), bool(offsets), bool(initial_profile))
    values, sensors, notes = screen(record)
    if len(sensors) < 3:
        counted = f"that takes at least three working sensors, and it has {len(sensors)}."
        raise ValueError(" ".join([f"{UNDETERMINED}: {counted}", *notes]))

    alerts = []
    rod, best, refits = _fit_sensors(record, values, sensors, terms)
    while (faulty := _faulty(best, refits, values)) is not None:
        sensors.remove(faulty)
        alerts.append(f"Sensor {record.names[faulty]} was left out: it contradicts the others.")
        rod, best, refits = _fit_sensors(record, values, sensors, terms)

    inner, influence = rod.residuals(best)
    noise = _noise_variance(inner, influence, correlated_noise)
    if best.at_limit or not noise < VAGUE**2:
        raise ValueError(
            f"{UNDETERMINED}: very different values fit about as well. The temperatures may be "
            "steady, the sensors too few or misplaced, or the readings too far apart in time; "
            "log a change of temperature as it travels past the sensors. Mere cooling cannot "
            "tell θ from side loss: pass loss=False if the sides are insulated"
        )
    between = _excess(best, list(refits.values()), noise)
    stretches, over_time = _fit_stretches(rod, best, noise)
    variances = {
        "noise": noise,
        "ends": _end_bias(rod, best, inner) ** 2 / 2,
        "sensors": UNCHECKED**2 if between is None else between * (len(refits) - 1),
        "time": over_time,
    }
    spread = float(WIDENING * np.sqrt(sum(variances.values())))
    if (factor := np.exp(1.96 * spread)) > 5:
        raise ValueError(
            f"{UNDETERMINED}: its sensors or its stretches of time disagree by a factor of five "
            "or more; check the positions, or choose a window in which heat is only conducted"
        )
    if between is None:
        alerts.append(
            "The sensors are too few to check against each other, so the interval assumes "
            f"an error of {UNCHECKED:.0%} from their positions and calibration."
        )
    if factor > 2:
        alerts.append(f"The record determines θ only to within a factor of {factor:.1f}.")
    for alert in alerts:
        warnings.warn(alert, stacklevel=2)

    if len(rod.runs) > 1:
        notes.append(f"Long gaps split the record into {len(rod.runs)} runs, each started afresh.")
    if unused := record.times.size - rod.rows.size:
        notes.append(f"Rows in or between gaps of the end sensors were left out ({unused} in all).")
    residuals = np.full(values.shape, np.nan)
    residuals[:, sensors[1:-1]] = inner
    names = [record.names[j] for j in sensors]
    return RecordFit(
        record=record,
        theta=float(best.theta),
        loss_rate=float(best.loss_rate),
        errors={source: float(np.sqrt(variance)) for source, variance in variances.items()},
        spread=spread,
        residuals=residuals,
        without_sensor=pd.Series([_estimate(refits.get(j)) for j in sensors], names),
        stretches=stretches,
        notes=(*record.notes, *notes, *alerts),
    )


def _fit_sensors(
    record: Record, values: Array, sensors: list[int], terms: Terms
) -> tuple[Rod, Solution, dict[int, Solution]]:
    """The fit to `sensors`, and a fit without each. Without an end, its neighbour is the end."""

    def build(kept: list[int]) -> Rod | None:
        runs = unbroken_runs(record.times, values[:, kept])
        if not runs:
            return None
        return Rod(record.times, record.positions[kept], values[:, kept], runs, terms)

    if (rod := build(sensors)) is None:
        raise ValueError(f"{UNDETERMINED}: its ends are never read {LEAST_ROWS} times in a row")
    best, refits = rod.solve(), {}
    start = best if best.unexplained < POOR_FIT and not best.at_limit else None
    for place, j in enumerate(sensors if len(sensors) > 3 else []):
        if sensors[0] < j < sensors[-1]:
            refits[j] = rod.solve(start, without=place - 1)
        elif terms.moving_ends and (shorter := build([other for other in sensors if other != j])):
            refits[j] = shorter.solve(start)
    return rod, best, refits


def _fit_stretches(rod: Rod, best: Solution, noise: float) -> tuple[pd.DataFrame, float]:
    """θ from and without each stretch, and the larger of the two variances that they imply."""
    every = set(range(STRETCHES))
    alone = [rod.solve(best, stretches={stretch}) for stretch in range(STRETCHES)]
    without = [rod.solve(best, stretches=every - {stretch}) for stretch in range(STRETCHES)]
    lasts = rod.rows[np.r_[np.searchsorted(rod.rows, rod.cuts[1:]), 0] - 1]
    table = {
        "start": rod.times[rod.cuts],
        "end": rod.times[lasts],
        "alone": [_estimate(refit) for refit in alone],
        "noise": [np.sqrt(noise * best.information / refit.information) for refit in alone],
        "without": [_estimate(refit) for refit in without],
    }
    # Where one stretch holds nearly all the information, the fit without it is no second opinion.
    informed = [refit for refit in without if refit.sensitivity > best.sensitivity / 10]
    jackknife = (_excess(best, informed, noise) or 0) * (STRETCHES - 1)
    scatter = (_excess(best, alone, noise, typical=True) or 0) / STRETCHES
    return pd.DataFrame(table), max(jackknife, scatter)


def _estimate(refit: Solution | None) -> float:
    return np.nan if refit is None or refit.at_limit else refit.theta


def _faulty(best: Solution, refits: dict[int, Solution], values: Array) -> int | None:
    """The sensor, if any, that alone spoils the fit. One that sticks needs less evidence."""
    for j in sorted(refits, key=lambda j: refits[j].unexplained):
        readings = values[~np.isnan(values[:, j]), j]
        changes = np.r_[0, np.flatnonzero(np.diff(readings)), readings.size]
        stuck = np.diff(changes).max() > readings.size / 10
        gain, poor = (1.5, POOR_FIT / 100) if stuck else (10, POOR_FIT)
        gain *= 2 if len(refits) == 4 else 1  # a lone inner sensor is easy to fit
        if best.unexplained > max(poor, gain * refits[j].unexplained) and not refits[j].at_limit:
            return j
    return None


def _noise_variance(residuals: Array, influence: Array, correlated: bool) -> float:
    """The variance of Σ influence × noise, for stationary noise with the residuals' spectrum."""
    if not correlated:
        return float(np.nanmean(residuals**2) * np.sum(influence**2))
    rows = ~np.isnan(residuals).all(axis=1)
    noise = pd.DataFrame(residuals[rows]).ffill(limit=residuals.shape[1] + 2)
    noise = (noise / np.sqrt(noise.notna().mean())).fillna(0).to_numpy()
    weights, spectrum = fft.fft(influence[rows], axis=0).conj(), fft.fft(noise, axis=0)
    # The fit has emptied the influence's own frequencies, so take the noise from their neighbours.
    sums = [np.sum(weights * np.roll(spectrum, shift, axis=0), axis=1) for shift in range(1, 6)]
    return float(np.mean(np.abs(sums) ** 2) / rows.sum())


def _end_bias(rod: Rod, best: Solution, residuals: Array) -> float:
    """How far noise in the end sensors pulls log θ: as far as the same noise again pulls it."""
    noise = np.zeros(rod.temperatures.shape)
    for end, turn in ((0, len(noise) // 3), (-1, -len(noise) // 3)):
        noise[:, end] = np.roll(pd.Series(residuals[:, end]).ffill(limit=2).fillna(0), turn)
    noisier = [rod.temperatures + noise, rod.temperatures - noise]  # chance effects cancel
    refits = [Rod(rod.times, rod.positions, u, rod.runs, rod.terms).solve(best) for u in noisier]
    return float(np.mean(np.log([refit.theta / best.theta for refit in refits])))


def _excess(
    best: Solution, refits: list[Solution], noise: float, typical: bool = False
) -> float | None:
    """The variance of log θ over `refits` beyond what noise explains; None if too few can tell.

    Each shift has a noise variance, known from the information that the refit lost. The excess
    is what must be added to it for the standardised shifts to have the mean square of a standard
    normal variable or, if `typical`, its median square.
    """
    shifts = np.log([refit.theta / best.theta for refit in refits]) ** 2
    lost = np.array([best.information / refit.information - 1 for refit in refits])
    expected = noise * lost.clip(1 / STRETCHES) + 1e-30
    telling = (expected < VAGUE**2) & np.isfinite([_estimate(refit) for refit in refits])
    telling &= np.array([refit.sensitivity for refit in refits]) > NEGLIGIBLE * best.sensitivity
    if telling.sum() < 3:
        return None

    def surplus(excess: float) -> float:
        squares = shifts[telling] / (expected[telling] + excess)
        return np.median(squares) - 0.455 if typical else squares.mean() - 1

    if surplus(0) <= 0:
        return 0.0
    return optimize.brentq(surplus, 0, 3 * shifts.max(), xtol=1e-30, rtol=1e-8)
