import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from heatbvm import Record, read_record

SENSORS = {"T1": 0.1, "T2": 0.2, "T3": 0.35}
SECONDS = np.arange(6) * 21600.0
VALUES = np.round(20 + np.random.default_rng(0).normal(size=(6, 3)), 3)
WIDE = pd.DataFrame(VALUES, columns=list(SENSORS)).assign(time=SECONDS)[["time", *SENSORS]]
DATES = pd.Timestamp("2024-01-12 06:00") + pd.to_timedelta(SECONDS, "s")
CSV = WIDE.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        path = tmp_path / "rod.csv"
        path.write_bytes(text.encode(saved_as))
        return read_record(path, **{"time": "time", "sensors": SENSORS} | options)

    return read


def assert_clean(record):
    assert_allclose(record.times, SECONDS)
    assert_array_equal(record.positions, list(SENSORS.values()))
    assert_allclose(record.temperatures, VALUES, rtol=1e-14)


def dated(spelling):
    return WIDE.assign(time=DATES.strftime(spelling)).to_csv(index=False)


SAME = {
    "clean": CSV,
    "tabs": CSV.replace(",", "\t"),
    "aligned with spaces": WIDE.to_string(index=False),
    "numpy's header": "# " + CSV.replace(",", " "),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, whole times": CSV.replace(".0,", ",").replace(",", ";").replace(".", ","),
    "quoted decimal commas": WIDE.to_csv(index=False, decimal=","),
    "byte-order mark": "\ufeff" + CSV,
    "Windows": CSV.replace("\n", "\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "titles": 'sep=,\nThe "rod, run 3; time 12:00\n\n' + CSV,
    "case and padding": "\n".join(["TIME , t1,t2 ,T3", *ROWS]),
    "units": "\n".join([HEADER, "s,°C,°C,°C", ",Avg,Avg,Avg", *ROWS]),
    "empty rows": "\n".join([HEADER, "", *ROWS[:2], ",,,", "  ", *ROWS[2:], ",,,"]),
    "comments": "\n".join([HEADER, *ROWS[:2], "# heater on, 5 W, at last, yes, on", *ROWS[2:]]),
    "restart": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "unsorted and repeated": "\n".join([HEADER, *ROWS[::-1], ROWS[2]]),
    "other columns": WIDE.assign(note="a, b").iloc[:, ::-1].to_csv(index=False),
    "trailing separators": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "dates split by spaces": dated("%Y-%m-%d %H:%M:%S").replace(",", " "),
    "midnight as 24:00": dated("%Y-%m-%d %H:%M").replace("13 00:00", "12 24:00"),
    "midnight without an hour": dated("%Y-%m-%d %H:%M").replace(" 00:00", ""),
} | {
    spelling: dated(spelling)
    for spelling in [
        "%Y-%m-%dT%H:%M:%S+02:00",
        "%Y/%m/%d %H:%M",
        "%Y%m%d%H%M",
        "%Y%m%d%H%M.0",
        "%Y%m%d%H%M%S",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M",
        "%b %d, %Y %H:%M",
    ]
}


@pytest.mark.parametrize("variant", SAME)
def test_a_file_saved_another_way_gives_the_clean_record(read, variant):
    assert_clean(read(SAME[variant]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("T2", "T 2"), r"no column named \['T2'\].*'time', 'T1', 'T 2', 'T3'"),
        (CSV.replace("T3", "T3,T3"), "2 columns are named 'T3'"),
        ("", "empty or has no header"),
        (HEADER, "holds no times"),
        (CSV + "Total,1,2,3", "'Total' in row 8, column 'time'"),
        (CSV + "7e5,1,OPEN,3", "'OPEN' in row 8, column 'T2'.*missing="),
        (CSV + "7e5,1,5,2,3", "row 8 does not have the header's 4 cells"),
        (CSV.replace(",", " ") + "7e5 1 3", "row 8 does not have the header's 4 cells"),
        (HEADER + '\n999,1,2,3\n"1,000",1,2,3', "decimals or thousands"),
        (HEADER + "\n01/02/2024,1,2,3\n02/02/2024,1,2,3", "ambiguous date order"),
        (dated("%y/%m/%d %H:%M"), "ambiguous date order"),
        (dated("%H:%M:%S"), "past midnight"),
        (dated("%j %Hh"), "column 'time'"),
    ],
)
def test_an_unclear_file_gives_a_message_that_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_remedies_work(read):
    assert_clean(read(dated("%d/%m/%y %H:%M"), dayfirst=True))
    assert_clean(read(dated("%y/%m/%d %Hh"), time_format="%y/%m/%d %Hh"))
    assert_clean(read(CSV + "7e5,OPEN,OPEN,-5.0", missing=["OPEN", -5]))
    assert_clean(read(WIDE.to_csv(index=False, float_format="{:,}".format), decimal="."))
    twofold = HEADER + "\n01/02/2024,1,2,3\n02/02/2024,1,2,3"
    assert [read(twofold, dayfirst=first).times[1] / 86400 for first in (True, False)] == [1, 31]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(ValueError, match="name its encoding"):
        read(SAME["units"], saved_as=encoding)
    assert_clean(read(SAME["units"], saved_as=encoding, encoding=encoding))


def test_a_workbook_with_a_cover_sheet_a_title_and_dates(tmp_path):
    path = tmp_path / "rod.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["a rod"]}).to_excel(book, sheet_name="cover")
        WIDE.assign(time=DATES).to_excel(book, sheet_name="log", startrow=3, index=False)
    assert_clean(read_record(path, time="Time", sensors=SENSORS))
    path.write_text(CSV)
    with pytest.raises(ValueError, match="not really an xlsx"):
        read_record(path, time="time", sensors=SENSORS)


def test_dates_in_two_columns_or_as_serial_numbers(read):
    split = WIDE.assign(day=DATES.strftime("%d.%m.%Y"), time=DATES.strftime("%H:%M"))
    assert_clean(read(split.to_csv(index=False), time=["day", "time"]))
    serial = WIDE.assign(date=45303.25 + SECONDS / 86400)
    record = read(serial.to_csv(index=False), time="date")
    assert_clean(record)
    assert record.origin == DATES[0]


def test_a_long_table_by_position_or_by_label(read):
    long = WIDE.melt("time", var_name="probe").sample(frac=1, random_state=0)
    text = long.assign(depth=long.probe.map(SENSORS)).to_csv(index=False)
    assert_clean(read(text, sensors=None, position="depth", value="value"))
    assert_clean(read(text + "0,air,3,9\n", position="probe", value="value"))
    filled = read(text + "0,T1,-9999,0.1\n", sensors=None, position="depth", value="value")
    assert_clean(filled)
    with pytest.raises(ValueError, match=r"no sensor \['T9'\]"):
        read(text, sensors={"T9": 1}, position="probe", value="value")


def test_a_window_keeps_both_its_ends(read):
    assert_allclose(read(CSV, start=21600, end="64800").temperatures, VALUES[1:4])
    text = dated("%Y-%m-%d %H:%M")
    assert_allclose(read(text, start="2024-01-13", end=DATES[4]).temperatures, VALUES[3:5])
    with pytest.raises(ValueError, match="no row lies between"):
        read(text, start="2025-01-01")
    with pytest.raises(ValueError, match="start must be a date"):
        read(text, start=5)
    with pytest.raises(ValueError, match="end must be a number"):
        read(CSV, end="2024-01-13")


def test_whatever_is_left_out_is_noted(read):
    record = read("\n".join([HEADER, "s,C,C,C", "#DIV/0!,1,2,3", *ROWS, "7e5,-9999,NAN,20"]))
    assert_array_equal(record.temperatures[-1], [np.nan, np.nan, 20])
    assert [note.split()[2] for note in record.notes] == ["labels", "no", "-9999"]


def test_a_fill_value_among_the_readings_is_a_reading():
    assert Record([0, 1], [0, 1], [[99.9, 99.0], [99.5, 20]]).notes == ()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.permutations(range(6)), st.permutations(range(3)))
def test_a_record_sorts_its_rows_and_sensors(rows, columns):
    assert_clean(
        Record(DATES[rows], np.take([0.1, 0.2, 0.35], columns), VALUES[np.ix_(rows, columns)])
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan], [0, 1], np.eye(2)), "times must be finite"),
        (([0, 1], [1, 1], np.eye(2)), "positions must all differ"),
        (([0, 1, 2], [0, 1], np.ones((2, 3))), r"shape \(3, 2\), got \(2, 3\)"),
        (([0], [0], [[np.nan]]), "no reading"),
        (([0], [0], [["warm"]]), "temperatures must be a table of numbers"),
    ],
)
def test_a_bad_record_names_the_argument(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Record(*arguments)


def test_bad_options_are_named(read):
    with pytest.raises(ValueError, match="both position= and value="):
        read(CSV, sensors=None, position="T1")
    with pytest.raises(TypeError, match="sensors must map"):
        read(CSV, sensors=["T1"])
    with pytest.raises(ValueError, match="decimal must be"):
        read(CSV, decimal=";")


def test_a_timestamp_in_seconds_from_midnight_is_no_serial_date(read):
    record = read(WIDE.assign(timestamp=36000 + np.arange(6) / 2).to_csv(), time="timestamp")
    assert record.origin is None
    assert_allclose(np.diff(record.times), 0.5)


def test_thousands_may_be_grouped_by_no_break_spaces(read):
    assert_clean(read(CSV.replace("21600", "21\u00a0600").replace("43200", "43\u202f200")))


def test_comments_and_repeated_headers_are_skipped_with_a_note(read):
    header = HEADER.upper()
    record = read("\n".join([header, *ROWS[:2], "# heater on", header, *ROWS[2:]]))
    assert_clean(record)
    assert record.notes == ("Rows of labels or comments were skipped (4, 5).",)


def test_columns_with_units_in_their_names_are_listed_whole(read):
    with pytest.raises(ValueError, match=r"are \['time \(s\)', 'T1 \(C\)'"):
        read("time (s),T1 (C),T2 (C),T3 (C)\n0,1,2,3")
