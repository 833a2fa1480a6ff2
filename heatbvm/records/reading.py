"""From a logger's or a spreadsheet's table to a Record."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from heatbvm import _checks as check
from heatbvm.records.record import Record, blank_fill_values

HEADER_LINES = 1000  # how far down the header may be
MOST_POSITIONS = 200  # in a long table, which grows by this factor when it is made wide
NO_READING = r"|-+|\.|\?|[+-]?(?:nan|inf|infinity)|na|n/a|null|none|#[a-z/0]+[!?]?"
PACKED_DATE = r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?(?:[.,]0+)?"
NUMBER = r"[+-]?[.,]?\d[\d.,\s]*(?:[eE][+-]?\d+)?"


def read_record(
    path: str | PathLike[str],
    *,
    time: str | Sequence[str],
    sensors: Mapping[Any, float] | None = None,
    position: str | None = None,
    value: str | None = None,
    start: Any = None,
    end: Any = None,
    dayfirst: bool | None = None,
    time_format: str | None = None,
    decimal: str | None = None,
    missing: Iterable[str | float] = (),
    encoding: str = "utf-8-sig",
) -> Record:
    """Read a table with commas, semicolons, tabs or spaces between its cells, or an xlsx file.

    The header is the first row (of any sheet) that holds the named columns, in any letter case.
    Rows of units under it are skipped. What is changed or left out is listed in the record's
    ``notes``, and a cell that could be read in two ways raises a ValueError that says where.

    :param time: the column of times: numbers, dates (202503280030 too) or clock times. A list
        of columns, such as ``["Date", "Time"]``, is joined with spaces.
    :param sensors: for a wide table, each sensor's column and its position. For a long table it
        is optional: the labels to keep from the `position` column, and their positions.
    :param position: for a long table, with a row for each reading, the column that says where.
    :param value: for a long table, the column of temperatures.
    :param start: the first time to keep, a number or a date such as ``"2014-11-25"``.
    :param end: the last time to keep. A date without an hour means 00:00.
    :param dayfirst: whether 01/02/2024 is 1 February, if the file leaves that open.
    :param time_format: a ``strptime`` format, for dates in an unusual spelling.
    :param decimal: ``"."`` or ``","``, if the file also groups thousands with the other.
    :param missing: further words or numbers that stand for no reading.
    :param encoding: of a text file, such as ``"cp1252"`` or ``"utf-16"``.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rod.csv")
    ...     _ = path.write_text("Run 1\\nTime;A;B\\n0;20,5;20\\n10;21,5;\\n")
    ...     read_record(path, time="time", sensors={"A": 0.0, "B": 0.1})
    Record(2 times, 2 sensors, 25.0% missing)
    """
    if (position is None) != (value is None) or (sensors is None and value is None):
        raise ValueError(
            "give sensors={column: position, ...} for a table with a column for each sensor, "
            "or both position= and value= for a table with a row for each reading"
        )
    if sensors is not None and not (isinstance(sensors, Mapping) and sensors):
        raise TypeError(f"sensors must map names to positions, as {{'T1': 0.04}}, got {sensors!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    places = {str(name): check.real(f"sensors[{name!r}]", x) for name, x in (sensors or {}).items()}
    clocks = [str(name) for name in (time if isinstance(time, list | tuple) else [time])]
    measured = list(places) if value is None else [value]
    where = [] if position is None else [position]
    path = Path(path).expanduser()
    cells, notes = _data_rows(_columns(path, [*clocks, *where, *measured], encoding))

    stamps = cells[clocks[0]]
    for name in clocks[1:]:
        stamps = (stamps + " " + cells[name]).str.strip().rename(clocks[0])
    counted = time_format is None and _holds_numbers(stamps)
    if counted:
        cells[clocks[0]] = stamps
    numeric = [*clocks[:counted], *([] if places else where), *measured]
    codes = [str(code) for code in ([missing] if np.isscalar(missing) else missing)]
    cells[measured] = cells[measured].mask(cells[measured].isin(codes), "")
    numbers = _numbers(cells[numeric], decimal)
    times = numbers[clocks[0]] if counted else _dates(stamps, dayfirst, time_format)
    if counted and _are_serial_dates(times):
        times = pd.to_datetime(times, unit="D", origin="1899-12-30").dt.round("ms")
        notes.append("The times were read as a spreadsheet's serial dates.")
    values = numbers[measured].mask(numbers[measured].isin(pd.to_numeric(codes, errors="coerce")))
    if places and position is not None:
        numbers[position] = _labelled(cells[position], places)
        values = values.mask(numbers[position].isna() & (cells[position] != ""), axis=0)
    placed = times.notna() & numbers[where].notna().all(axis=1)
    if (lost := ~placed & values.notna().any(axis=1)).any():
        notes.append(
            f"Rows with no time or position were left out ({lost.sum()}, from row {lost.idxmax()})."
        )
    keep = placed & _window(times, start, end)
    if not keep.any():
        raise ValueError(
            f"no row lies between start={start!r} and end={end!r}; "
            f"the times run from {times.min()} to {times.max()}"
        )
    times, readings = times[keep], values[keep].to_numpy(float, copy=True)
    if position is None:
        return Record(times, list(places.values()), readings, names=list(places), notes=notes)

    notes += blank_fill_values(readings)
    groups = pd.Series(readings[:, 0], times.index).groupby([times, numbers[position][keep]])
    if repeats := (groups.count() > 1).sum():
        notes.append(f"Readings at one time and position were averaged ({repeats} times).")
    if (count := numbers[position].nunique()) > MOST_POSITIONS:
        raise ValueError(f"column {position!r} holds {count} positions; choose some with sensors=")
    wide = groups.mean().unstack()
    return Record(wide.index, wide.columns, wide, notes=notes)


def _key(name: object) -> str:
    """A name, whatever its letter case and padding. A number, however it is spelt."""
    key = " ".join(str(name).lstrip("\ufeff#% ").split()).casefold()
    return str(float(key.replace(",", "."))) if re.fullmatch(r"-?\d+([.,]\d+)?", key) else key


def _header(rows: Iterable[tuple[Any, Sequence[str]]], names: list[str]) -> Any:
    """The label of the first of the labelled `rows` that holds all of `names`."""
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for label, row in rows:
        keys = [_key(cell) for cell in row]
        if all(_key(name) in keys for name in names):
            return label
        found = sum(any(key.startswith(_key(name)) for key in keys) for name in names)
        words = [cell.strip() for cell in row if re.search(r"[^\W\d]", cell)]
        if (found, len(words)) > nearest[:2]:
            nearest = (found, len(words), [cell.strip() for cell in row if cell.strip()])
    if not nearest[2]:
        raise ValueError(f"the file is empty or has no header; it needs a row that names {names}")
    unknown = [name for name in names if _key(name) not in map(_key, nearest[2])]
    raise ValueError(f"the file has no column named {unknown}; its columns are {nearest[2]}")


def _columns(path: Path, names: list[str], encoding: str) -> pd.DataFrame:
    """The named columns from the header down, as text, indexed by their row in the file."""
    if len(set(names)) < len(names):
        raise ValueError(f"each column can play only one part, got {names}")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        try:
            book = pd.read_excel(path, sheet_name=None, header=None, dtype=str, engine="openpyxl")
        except BadZipFile:
            raise ValueError(f"{path.name} is empty, damaged or not really an xlsx file") from None
        sheets = [sheet.fillna("") for sheet in book.values()]
        tops = [(sheet, sheet.head(HEADER_LINES).to_numpy()) for sheet in sheets]
        sheet, top = _header(
            (((s, i), row) for s, rows in tops for i, row in enumerate(rows)), names
        )
        table = sheet.iloc[top:].set_axis(sheet.index[top:] + 1)
    else:
        table = _text_table(path, names, encoding)
    header = [cell.strip() for cell in table.iloc[0]]
    chosen = {}
    for name in names:
        exact = [j for j, cell in enumerate(header) if cell == name]
        matches = exact or [j for j, cell in enumerate(header) if _key(cell) == _key(name)]
        if len(matches) != 1:
            raise ValueError(f"{len(matches)} columns are named {name!r}; rename all but one")
        chosen[name] = table.iloc[:, matches[0]].str.strip().str.replace("−", "-")
    return pd.DataFrame(chosen)


def _text_table(path: Path, names: list[str], encoding: str) -> pd.DataFrame:
    """A text file from its header down, split at whichever separator reveals `names`."""
    try:
        lines = path.read_text(encoding=encoding).split("\n")
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not text in the encoding {encoding!r} ({error}); name its encoding, "
            "such as encoding='cp1252' or 'utf-16', or save it as UTF-8 or xlsx"
        ) from None

    def split(line: str, separator: str) -> list[str]:
        line = line.replace("\t", " ").strip() if separator == " " else line
        return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))

    tops = [line.lstrip("#%") for line in lines[:HEADER_LINES]]
    rows = (((i, mark), split(line, mark)) for i, line in enumerate(tops) for mark in ",;\t| ")
    top, separator = _header(rows, names)
    width = len(split(tops[top], separator))
    comment = re.compile("#(?![A-Z/0]+[!?]|N/A)|%")  # but not a spreadsheet's #DIV/0!
    # A comment is skipped and noted just as a repeat of the header is.
    lines = [tops[top], *(tops[top] if comment.match(line) else line for line in lines[top + 1 :])]
    if separator == " ":  # a date and its hour are one cell, unless the header counts them as two
        stamp = re.compile(r"(?<!\S)(\d+[-/.]\d+[-/.]\d+ +\d+:[\d:.]+)")
        lines = [stamp.sub(r'"\1"', row) if len(row.split()) > width else row for row in lines]
        lines = [" ".join(line.split()) for line in lines]
    table = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep=separator,
        names=range(max(line.count(separator) for line in lines) + 1),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    table.index += top + 1
    uneven = (table.iloc[:, width:] != "").any(axis=1)
    if separator == " ":  # here a short row does not show which of its cells is absent
        uneven |= (table[width - 1] == "") & table[0].str.fullmatch(r"[-\d][-\d\s:/.,+eTZ]*")
    if uneven.any():
        raise ValueError(
            f"row {uneven.idxmax()} does not have the header's {width} cells when split at "
            f"{separator!r}: {lines[uneven.argmax()]!r:.100}; mend or delete it"
        )
    return table


def _data_rows(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Without empty rows, repeats of the header, and the rows of units above the first number."""
    repeats, cells = (cells == cells.iloc[0]).all(axis=1), cells.iloc[1:]
    cells = cells.mask(cells.apply(lambda text: text.str.fullmatch(NO_READING, case=False)), "")
    cells = cells[(cells != "").any(axis=1)]
    top = cells[~repeats[cells.index]].head(HEADER_LINES)
    stamps, reading = top.iloc[:, 0], top.iloc[:, -1].str.fullmatch(NUMBER)
    data = stamps.str.match(r"[-+.]?\d|\w+,? .*\d{4}") | reading & stamps.str.contains(r"^$|\d")
    if not data.any():
        raise ValueError(f"column {cells.columns[0]!r} holds no times under its header")
    skipped = (cells.index < data.idxmax()) | repeats[cells.index]
    rows = ", ".join(map(str, cells.index[skipped][:10])) + ", …" * int(skipped.sum() > 10)
    notes = [f"Rows of labels or comments were skipped ({rows})."]
    return cells[~skipped], notes if rows else []


def _refuse(bad: pd.Series, text: pd.Series, reason: str) -> None:
    if bad.any():
        row = bad.idxmax()
        raise ValueError(f"{text[row]!r} in row {row}, column {text.name!r}, {reason}")


def _numbers(cells: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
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


def _holds_numbers(stamps: pd.Series) -> bool:
    """Whether these times are counts of some unit, and not dates."""
    top = stamps[stamps != ""].head(HEADER_LINES)
    if top.str.fullmatch(PACKED_DATE).all():
        return False
    return bool((top.str.fullmatch(NUMBER) & (top.str.count(r"\.") < 2)).mean() > 0.5)


def _are_serial_dates(times: pd.Series) -> bool:
    """Whether these count a spreadsheet's days. A "timestamp" may count seconds from midnight."""
    name, span = str(times.name).lower(), times.max() - times.min()
    in_days = "date" in name or ("stamp" in name and span < times.nunique() / 20)
    return in_days and bool(times.dropna().between(2e4, 6e4).all())  # 1954 to 2064


def _dates(stamps: pd.Series, dayfirst: bool | None, time_format: str | None) -> pd.Series:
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


def _labelled(labels: pd.Series, places: dict[str, float]) -> pd.Series:
    """The position of each label that `places` names, and NaN for the others."""
    keys = labels.map({label: _key(label) for label in labels.unique()})
    if unknown := [name for name in places if not (keys == _key(name)).any()]:
        found = list(labels.unique()[:100])
        raise ValueError(f"column {labels.name!r} has no sensor {unknown}; it holds {found}")
    return keys.map({_key(name): x for name, x in places.items()}).astype(float)


def _window(times: pd.Series, start: Any, end: Any) -> pd.Series:
    """Whether each time lies from `start` to `end`."""
    limits = []
    for name, limit, default in (("start", start, times.min()), ("end", end, times.max())):
        try:
            if limit is None:
                limits.append(default)
            elif times.dtype.kind == "M":
                limits.append(_dates(pd.Series([str(limit)]), None, None)[0].to_datetime64())
            else:
                limits.append(float(limit))
        except (AttributeError, TypeError, ValueError):
            kind = "a date such as '2024-01-31 12:00'" if times.dtype.kind == "M" else "a number"
            raise ValueError(f"{name} must be {kind}, as the times are, got {limit!r}") from None
    return times.between(*limits)
