"""Numerical checks of a paper's claims, and the table that sums them up."""

import math
from typing import Literal, TypedDict, Unpack

from heatbvm.notebook.text import entry, number, say, table

STANDARD_ERRORS = 4  # chance alone fails a true claim about once in 16,000 checks


class Evidence(TypedDict, total=False):
    """The optional keywords of every check: see :class:`Checks`."""

    error: float
    tolerance: float
    relation: Literal["=", "<=", ">="]
    holds: bool


class Checks:
    """A chapter's checks. Each displays its verdict, and :meth:`table` displays them all.

    Every kind of check takes ``(claim, place, claimed, measured)``, where `claim` and `place` (in
    the paper) are Markdown, and returns nothing. The claim holds if `measured` stands in
    ``relation`` (``"="``, ``"<="`` or ``">="``) to `claimed`, give or take an absolute
    ``tolerance`` plus four times ``error``, the Monte Carlo standard error. For any other test,
    pass its outcome as ``holds``; `claimed` and `measured` may then be text. ::

        checks = Checks()
        checks.must("The score has mean zero", "(5)", 0, score.mean(), error=standard_error)
        checks.control("So has the score at 2θ₀", "(5)", 0, wrong.mean(), error=standard_error)
        checks.erratum("The bound as printed", "Lemma 5.1", bound, norm, relation="<=")
        checks.asymptotic("Coverage", "Theorem 2.1", 0.95, share, error=0.002, at="n = 10⁵")
        checks.table()
    """

    def __init__(self) -> None:
        self.rows: dict[tuple[str, ...], dict[str, str]] = {}

    def must(
        self,
        claim: str,
        place: str,
        claimed: float | str,
        measured: float | str,
        **how: Unpack[Evidence],
    ) -> None:
        """A claim that is true for all parameters. Raises AssertionError if it fails."""
        if not self._add(("holds", "FAILS"), claim, place, claimed, measured, **how):
            raise AssertionError(f"{claim} ({place}) fails: claimed {claimed}, measured {measured}")

    def control(
        self,
        claim: str,
        place: str,
        claimed: float | str,
        measured: float | str,
        **how: Unpack[Evidence],
    ) -> None:
        """A claim made false on purpose, to show that the check can fail. Raises if it holds."""
        verdicts = ("control PASSES", "control fails, as it should")
        if self._add(verdicts, claim, place, claimed, measured, **how):
            raise AssertionError(
                f"the control {claim} passes: claimed {claimed}, measured {measured}"
            )

    def erratum(
        self,
        claim: str,
        place: str,
        claimed: float | str,
        measured: float | str,
        **how: Unpack[Evidence],
    ) -> None:
        """A claim as printed, which we expect to be false. Some parameters may not expose it."""
        verdicts = ("not contradicted at these settings", "false as printed")
        self._add(verdicts, claim, place, claimed, measured, **how)

    def asymptotic(
        self,
        claim: str,
        place: str,
        claimed: float | str,
        measured: float | str,
        *,
        at: str,
        **how: Unpack[Evidence],
    ) -> None:
        """A claim about a limit, reported as measured `at` a stated n or range. Never raises."""
        self._add(
            (f"agrees at {at}", f"not reached at {at}"), claim, place, claimed, measured, **how
        )

    def table(self) -> None:
        """Display every check so far: claim, place in the paper, claimed, measured and verdict."""
        table(list(self.rows.values()))

    def _add(
        self,
        verdicts: tuple[str, str],
        claim: str,
        place: str,
        claimed: float | str,
        measured: float | str,
        *,
        error: float = 0.0,
        tolerance: float = 0.0,
        relation: str = "=",
        holds: bool | None = None,
    ) -> bool:
        signs = {"=": "", "<=": "≤ ", ">=": "≥ "}
        if relation not in signs:
            raise ValueError(f"relation must be one of {', '.join(signs)}, got {relation!r}")
        # NaN fails every comparison, which would pass for a control or an erratum.
        if any(
            not isinstance(x, str) and math.isnan(x) for x in (claimed, measured, error, tolerance)
        ):
            raise ValueError(
                f"{claim}: got NaN in claimed {claimed}, measured {measured} ± {error}"
            )
        if holds is None:
            excess = float(measured) - float(claimed)
            miss = {"=": abs(excess), "<=": excess, ">=": -excess}[relation]
            holds = measured == claimed or miss <= tolerance + STANDARD_ERRORS * error
        expected = signs[relation] + entry(claimed)
        if tolerance:
            expected += f" (within {number(float(tolerance), 2)})"
        found = entry(measured) + (f" ± {number(float(error), 2)}" if error else "")
        verdict = verdicts[0 if holds else 1]
        # Keyed, so that running a cell again does not repeat its rows.
        self.rows[claim, place, expected, found, verdict] = {
            "claim": claim,
            "place in the paper": place,
            "claimed": expected,
            "measured": found,
            "verdict": verdict,
        }
        say(f"> {claim.rstrip('.')}. Claimed {expected}, measured {found}: **{verdict}**.")
        return bool(holds)
