"""The chapter as a report on a user's file, and its table of public records."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heatbvm import fit_record, read_record
from heatbvm.notebook import collect
from tests.records.rods import SITES, THETA, TIMES, logged, public, wave

CHAPTER = Path(__file__).parents[2] / "book" / "measured_data.ipynb"


def public_table():
    names = {}
    for node in ast.parse(CHAPTER.with_suffix(".py").read_bytes()).body:
        if ast.unparse(node).startswith(("COPPER =", "SOIL =", "ICE =", "PUBLIC =")):
            exec(ast.unparse(node), names)
    return names["PUBLIC"]


@pytest.mark.parametrize("row", public_table(), ids=lambda row: row[0])
def test_the_table_of_public_records_matches_fresh_fits(row):
    name, *figures, noise, file, settings = row
    options = {"time": "time"} | settings
    if "sensors" in options:
        pairs = (pair.split("=") for pair in options["sensors"].split(", "))
        options["sensors"] = {column: float(x) for column, x in pairs}
    fit = fit_record(read_record(public(file), **options))
    theta, low, high = np.array([fit.mean(), *fit.interval(0.95)]) * 1e6
    assert [float(f"{x:.3g}") for x in (theta, low, high)] == figures
    assert round(100 * fit.errors["noise"], 1) == noise
    if name.startswith("copper"):  # the range of published values, within a useful interval
        assert 0.8 * theta < low < 111 < 117 < high < 1.2 * theta


def papermill(folder, **parameters):
    options = [word for name, value in parameters.items() for word in ("-p", name, value)]
    return subprocess.run(
        [sys.executable, "-m", "papermill", CHAPTER, "report.ipynb", *options],
        cwd=folder,
        env=os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"},
        capture_output=True,
        text=True,
    )


def test_a_report_speaks_of_the_users_file_alone_and_keeps_names_as_text(tmp_path):
    names = ["<b>T0</b>", "T, $1$", "*T2*", "T|3", "T4", "T5", "T6"]
    log = pd.DataFrame(logged(wave(), np.random.default_rng(0)), TIMES, names)
    log.to_csv(tmp_path / "my *rod*.csv", index_label="minutes", sep=";", decimal=",")
    sensors = ", ".join(f"{name}={x}" for name, x in zip(names, SITES, strict=True))
    units = {"position_unit": "cm", "time_unit": "min"}
    run = papermill(tmp_path, data="my *rod*.csv", time="minutes", sensors=sensors, **units)
    assert run.returncode == 0, run.stderr[-2000:]

    result = collect([tmp_path / "report.ipynb"]).iloc[0]
    assert result.low < THETA * 100 / 60 < result.high < 1.1 * result.low
    cells = json.loads((tmp_path / "report.ipynb").read_bytes())["cells"]
    outputs = [output["data"] for cell in cells for output in cell.get("outputs", [])]
    prose = [cell["source"] for cell in cells if cell["cell_type"] == "markdown"]
    text = "".join("".join(part) for part in prose + [o.get("text/markdown", "") for o in outputs])
    assert sum("image/png" in output for output in outputs) == 4
    assert "my &#42;rod&#42;&#46;csv" in text
    assert [word for word in ("simulat", "copper", "<b>", "*T2*", "T|3") if word in text] == []


def test_the_options_for_awkward_files_reach_the_reader(tmp_path):
    dates = pd.Timestamp("2024-02-01") + pd.to_timedelta(np.arange(500) * 12, "min")
    readings = logged(wave(np.arange(500) * 0.2), np.random.default_rng(0))
    log = pd.DataFrame(readings, dates, SITES).melt(var_name="depth", ignore_index=False)
    log = log.assign(day=log.index.strftime("%d/%m/%Y"), hour=log.index.strftime("%H:%M"))
    log = log.rename(columns={"value": "T (°C)"})
    log.to_csv(tmp_path / "a.csv", index=False, sep=";", na_rep="OPEN", encoding="cp1252")
    columns = {"time": "day, hour", "position": "depth", "value": "T (°C)", "decimal": "point"}
    window = {"start": "2024-02-02", "end": "2024-02-05", "date_order": "day"}
    run = papermill(tmp_path, data="a.csv", missing="OPEN", encoding="cp1252", **columns, **window)
    assert run.returncode == 0, run.stderr[-2000:]
    result = collect([tmp_path / "report.ipynb"]).iloc[0]
    assert result.estimate == pytest.approx(THETA * 1e6 / 3600, rel=0.03)
    assert "gives 361 times over" in (tmp_path / "report.ipynb").read_text("utf-8")


def test_a_report_without_positions_says_how_to_give_them(tmp_path):
    (tmp_path / "rod.csv").write_text("time,T1\n")
    run = papermill(tmp_path, data="rod.csv")
    assert run.returncode != 0
    assert "say where the sensors are" in run.stderr
