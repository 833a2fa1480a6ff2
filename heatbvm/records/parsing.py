"""From columns of text to numbers and dates. What could be read in two ways is refused."""

import pandas as pd

from heatbvm.records.table import HEADER_LINES, NUMBER

PACKED_DATE = r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?(?:[.,]0+)?"


def _refuse(bad: pd.Series, text: pd.Series, reason: str) -> None:
    if bad.any():
        row = bad.idxmax()
        raise ValueError(f"{text[row]!r} in row {row}, column {text.name!r}, {reason}")


def to_numbers(cells: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Numbers, with one decimal mark for the whole table."""
    if decimal is None:
        commas = {name: text[text.str.contains(",", regex=False)] for name, text in cells.items()}
        marked = [text for text in commas.values() if text.size]
        decimal = "," if marked else "."
        grouped = all(text.str.fullmatch(r"-?[1-9]\d{0,2}(?:,\d{3})+").all() for text in marked)
        grouped &= any(text.size < (cells[text.name] != "").sum() for text in marked)  # 999 1,000
        if marked and (grouped or any(t.str.contains(r"\.").any() for _, t in cells.items())):
            reason = "has a comma that may mark decimals or thousands; pass decimal=',' or '.'"
            _refuse(marked[0] != "", marked[0], reason)
    thousands, numbers = "." if decimal == "," else ",", {}
    for name, text in cells.items():
        bare = text.str.replace("[\u00a0\u202f]", "", regex=True)  # spaces that group thousands
        if text.str.contains(thousands, regex=False).any():
            bare = bare.str.replace(rf"(?<=\d)[{thousands}](?=\d{{3}}\b)", "", regex=True)
            bare = bare.str.replace(thousands, "?")
        numbers[name] = pd.to_numeric(bare.str.replace(decimal, "."), errors="coerce")
        reason = "is not a number; mend it, or list it in missing= if it stands for no reading"
        _refuse(numbers[name].isna() & (text != ""), text, reason)
    return pd.DataFrame(numbers, dtype=float)


def holds_numbers(stamps: pd.Series) -> bool:
    """Whether these times are counts of some unit, and not dates."""
    top = stamps[stamps != ""].head(HEADER_LINES)
    if top.str.fullmatch(PACKED_DATE).all():
        return False
    return bool((top.str.fullmatch(NUMBER) & (top.str.count(r"\.") < 2)).mean() > 0.5)


def are_serial_dates(times: pd.Series) -> bool:
    """Whether these count a spreadsheet's days. A "timestamp" may count seconds from midnight."""
    name, span = str(times.name).lower(), times.max() - times.min()
    in_days = "date" in name or ("stamp" in name and span < times.nunique() / 20)
    return in_days and bool(times.dropna().between(2e4, 6e4).all())  # 1954 to 2064


def to_dates(stamps: pd.Series, dayfirst: bool | None, time_format: str | None) -> pd.Series:
    """Dates, in UTC if they name a zone; or seconds, for clock times without a date."""
    given = stamps != ""
    if time_format is not None:
        dates = pd.to_datetime(stamps, format=time_format, errors="coerce", utc=True)
    elif stamps[given].str.fullmatch(r"\d+:\d\d:\d\d(?:[.,]\d+)?").all():
        seconds = pd.to_timedelta(stamps.str.replace(",", ".")).dt.total_seconds()
        _refuse(seconds.diff() < -12 * 3600, stamps, "is past midnight: name the date column too")
        return seconds
    else:
        text = stamps.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        text = text.str.replace(r"^(\d{8})(\d{2,6})$", r"\1T\2", regex=True)
        closing = text.str.contains(r"[ T]24:?00(?::?00)?$")  # some loggers end a day at 24:00
        text = text.mask(closing, text[closing].str.replace(r"[ T]24[:0]+$", "", regex=True))
        text = text.str.replace(r"(?<=:\d\d),", ".", regex=True)
        pattern = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d),?"
        if text.str.match(pattern).any():
            parts = text.str.extract(pattern).astype(float)
            if dayfirst is None:
                dayfirst = bool(parts[0].max() > 12)
                unclear = dayfirst == (parts[1].max() > 12) or parts[2].min() < 100
                reason = "has an ambiguous date order; pass dayfirst=True or False, or time_format"
                _refuse(parts[0].notna() & unclear, stamps, reason)
            text = text.str.replace(pattern, r"\3-\2-\1" if dayfirst else r"\3-\1-\2", regex=True)
            text = text.str.replace(r"^(?=\d\d-\d)", "20", regex=True)
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        worded = dates.isna() & text.str.contains(r"\d{4}") & text.str.contains("[a-zA-SU-Y]")
        if worded.any():  # month names, AM and PM
            spelt = pd.to_datetime(text[worded], format="mixed", errors="coerce", utc=True)
            dates = dates.dt.as_unit("us").fillna(spelt.dt.as_unit("us"))
        dates += pd.to_timedelta(closing.astype(int), unit="D")
    reason = "is not a time; mend or delete the row, or pass time_format, such as '%d.%m.%Y %H:%M'"
    _refuse(dates.isna() & given, stamps, reason)
    return dates.dt.tz_localize(None)
