"""From a logger's or a spreadsheet's table to a Record."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heatbvm import _checks as check
from heatbvm.records.parsing import are_serial_dates, holds_numbers, to_dates, to_numbers
from heatbvm.records.record import Record, blank_fill_values
from heatbvm.records.table import data_rows, name_key, read_columns

MOST_POSITIONS = 200  # in a long table, which grows by this factor when it is made wide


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
    cells, notes = data_rows(read_columns(path, [*clocks, *where, *measured], encoding))

    stamps = cells[clocks[0]]
    for name in clocks[1:]:
        stamps = (stamps + " " + cells[name]).str.strip().rename(clocks[0])
    counted = time_format is None and holds_numbers(stamps)
    if counted:
        cells[clocks[0]] = stamps
    numeric = [*clocks[:counted], *([] if places else where), *measured]
    codes = [str(code) for code in ([missing] if np.isscalar(missing) else missing)]
    cells[measured] = cells[measured].mask(cells[measured].isin(codes), "")
    numbers = to_numbers(cells[numeric], decimal)
    times = numbers[clocks[0]] if counted else to_dates(stamps, dayfirst, time_format)
    if counted and are_serial_dates(times):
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


def _labelled(labels: pd.Series, places: dict[str, float]) -> pd.Series:
    """The position of each label that `places` names, and NaN for the others."""
    keys = labels.map({label: name_key(label) for label in labels.unique()})
    if unknown := [name for name in places if not (keys == name_key(name)).any()]:
        found = list(labels.unique()[:100])
        raise ValueError(f"column {labels.name!r} has no sensor {unknown}; it holds {found}")
    return keys.map({name_key(name): x for name, x in places.items()}).astype(float)


def _window(times: pd.Series, start: Any, end: Any) -> pd.Series:
    """Whether each time lies from `start` to `end`."""
    limits = []
    for name, limit, default in (("start", start, times.min()), ("end", end, times.max())):
        try:
            if limit is None:
                limits.append(default)
            elif times.dtype.kind == "M":
                limits.append(to_dates(pd.Series([str(limit)]), None, None)[0].to_datetime64())
            else:
                limits.append(float(limit))
        except (AttributeError, TypeError, ValueError):
            kind = "a date such as '2024-01-31 12:00'" if times.dtype.kind == "M" else "a number"
            raise ValueError(f"{name} must be {kind}, as the times are, got {limit!r}") from None
    return times.between(*limits)
