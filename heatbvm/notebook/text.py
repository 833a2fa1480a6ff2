"""Computed prose and tables, as Markdown."""

import inspect
import numbers
import re
from typing import Any

import numpy as np
import pandas as pd

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# ASCII punctuation, except where it joins two words, as in rod_2.csv, and cannot be markup.
_MARKUP = re.compile(r"(?!(?<=[^\W_])[-_.,/][^\W_])[!-/:-@\[-`{-~]")


def emit(data: dict[str, str], **metadata: Any) -> None:
    """Display a MIME bundle. The book and `collect` find `metadata` in the saved notebook."""
    from IPython.display import display

    display(data, raw=True, metadata={"heatbvm": metadata} if metadata else {})


def say(text: str) -> None:
    """Display Markdown, with ``$maths$``, that depends on results.

    Tag the cell ``remove-input``, and the text reads as part of the page. Pass anything that a
    user typed through :func:`plain`.
    """
    text = inspect.cleandoc(text)
    emit({"text/markdown": text, "text/plain": text})


def escape(text: object) -> str:
    """One line in which character references stand for all that Markdown or HTML could act on."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split()))


def plain(text: object) -> str:
    """A user's text, such as a file or column name, made safe for prose, captions and tables.

    >>> plain("rod_2.csv"), plain("<b>")
    ('rod_2.csv', '&#60;b&#62;')
    """
    if re.search(r"[$\\]", str(text)):  # MathJax reads the page after references are resolved
        return f'<span class="tex2jax_ignore mathjax_ignore">{escape(text)}</span>'
    return escape(text)


def number(value: Any, digits: int = 4) -> str:
    """A number as text, to `digits` significant digits. Use it outside ``$maths$``.

    >>> number(93.181349), number(-2.5e-7), number(1e5), number(100_000)
    ('93.18', '−2.5 × 10⁻⁷', '10⁵', '100,000')
    """
    if isinstance(value, numbers.Integral):
        text = f"{value:,}"
    else:
        rounded = float(f"{value:.{digits}g}") + 0.0  # adding zero drops the sign of −0
        if rounded == 0 or 1e-4 <= abs(rounded) < 1e5 or not np.isfinite(rounded):
            text = f"{rounded:,.15g}".replace("inf", "∞")
        else:
            mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
            power = str(int(exponent)).translate(_SUPERSCRIPTS)
            text = f"{float(mantissa):.15g} × 10{power}".removeprefix("1 × ")
    return text.replace("-", "−")


def entry(value: Any, digits: int = 4) -> str:
    """Any value as a reader would write it: yes or no, a rounded number, a list, or a dash."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ", ".join(entry(item, digits) for item in value)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return "–"
    return number(value, digits) if isinstance(value, numbers.Real) else str(value)


def _cell(value: Any, digits: int) -> str:
    """An entry on one line and without bars, which would end the cell even inside maths."""

    def spell_bars(maths: re.Match[str]) -> str:
        return maths[0].replace(r"\|", r"\Vert{}").replace("|", r"\vert{}")

    text = re.sub(r"\$[^$]+\$", spell_bars, " ".join(entry(value, digits).split()))
    return text.replace("|", "&#124;")


def table(frame: Any, *, digits: int = 4) -> None:
    """Display a DataFrame, or anything that makes one, with numbers to `digits` digits.

    Headings and strings are Markdown and may hold ``$maths$``: pass a user's text through
    :func:`plain`. The index is shown if it has a name or is not made of integers.
    """
    frame = pd.DataFrame(frame)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or " " * (level + 1) for level, name in enumerate(frame.index.names)]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    rule = ["--:" if dtype.kind in "iuf" else ":--" for dtype in frame.dtypes]
    rows = [frame.columns, rule, *frame.itertuples(index=False)]
    say("\n".join(f"| {' | '.join(_cell(value, digits) for value in row)} |" for row in rows))
