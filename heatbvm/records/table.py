"""Finding the named columns in a file, as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

HEADER_LINES = 1000  # how far down the header may be
NO_READING = r"|-+|\.|\?|[+-]?(?:nan|inf|infinity)|na|n/a|null|none|#[a-z/0]+[!?]?"
NUMBER = r"[+-]?[.,]?\d[\d.,\s]*(?:[eE][+-]?\d+)?"


def name_key(name: object) -> str:
    """A name, whatever its letter case and padding. A number, however it is spelt."""
    key = " ".join(str(name).lstrip("\ufeff#% ").split()).casefold()
    return str(float(key.replace(",", "."))) if re.fullmatch(r"-?\d+([.,]\d+)?", key) else key


def _header(rows: Iterable[tuple[Any, Sequence[str]]], names: list[str]) -> Any:
    """The label of the first of the labelled `rows` that holds all of `names`."""
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for label, row in rows:
        keys = [name_key(cell) for cell in row]
        if all(name_key(name) in keys for name in names):
            return label
        found = sum(any(key.startswith(name_key(name)) for key in keys) for name in names)
        words = [cell.strip() for cell in row if re.search(r"[^\W\d]", cell)]
        if (found, len(words)) > nearest[:2]:
            nearest = (found, len(words), [cell.strip() for cell in row if cell.strip()])
    if not nearest[2]:
        raise ValueError(f"the file is empty or has no header; it needs a row that names {names}")
    unknown = [name for name in names if name_key(name) not in map(name_key, nearest[2])]
    raise ValueError(f"the file has no column named {unknown}; its columns are {nearest[2]}")


def read_columns(path: Path, names: list[str], encoding: str) -> pd.DataFrame:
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
        matches = exact or [j for j, cell in enumerate(header) if name_key(cell) == name_key(name)]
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


def data_rows(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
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
