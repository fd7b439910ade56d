"""Small clean tables, and helpers to write and read them in users' forms."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import xlsxwriter
from polars.testing import assert_frame_equal

from meterlens.core.language import say
from meterlens.core.spec import Analysis, Input
from meterlens.tables.load import load

POINTS = ["Imax 1.0", "Imax 0.5L", "Ib 1.0", "0.1Ib 0.5L"]
START = date(2026, 4, 1)


def read(reading=None, needs=(), **inputs):
    """Load inputs named after their kinds."""
    wanted = tuple(
        Input("verdicts" if "verdicts" in kind else kind, kind, needs=needs * (kind == "errors"))
        for kind in inputs
    )
    given = {each.name: inputs[each.kind] for each in wanted}
    return load(Analysis("test", "test", "", wanted), given, reading)


def left_out(loaded):
    return {left.reason.key.rpartition(".")[2]: left.count for left in loaded.left_out}


def notes(loaded):
    return " ".join(say(note, "en") for note in loaded.notes)


def errors(meters=12):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "meter_id": f"0330001{meter * 7919:015}",
            "manufacturer": ["威胜", "林洋", "三星医疗"][meter % 3],
            "batch": f"P{meter % 3:03}",
            "accuracy_class": "1",
            "tested_at": datetime(2026, 9, 1 + 13 * (meter % 2), 8, 30),
            "line": "L1",
            "unit": f"{1 + meter // 6:02}",
            "position": f"{1 + meter % 6:02}",
            "load_point": point,
            "error": round(rng.normal(0.05, 0.08), 4),
        }
        for meter in range(meters)
        for point in POINTS
    )


def ledger():
    return pl.DataFrame(
        {
            "meter_id": [f"0{meter}13690726" for meter in range(1, 5)],
            "area_id": "0700101",
            "role": ["transformer", "customer", "customer", "customer"],
        }
    )


def energy(days=14):
    rng = np.random.default_rng(1)
    return pl.DataFrame(
        {"meter_id": meter, "date": START + timedelta(day), "kwh": round(rng.uniform(3, 9), 2)}
        for meter in ledger()["meter_id"]
        for day in range(days)
    )


def voltage(days=2):
    """A transformer read every quarter of an hour on three phases, and households hourly."""
    rng = np.random.default_rng(2)
    return pl.DataFrame(
        [
            {
                "meter_id": meter,
                "time": datetime(2026, 4, 1) + timedelta(minutes=minute),
                "volts": round(rng.normal(230, 2), 1),
                "phase": phase,
            }
            for meter, _, role in ledger().rows()
            for phase in ("ABC" if role == "transformer" else [None])
            for minute in range(0, days * 1440, 15 if phase else 60)
        ]
    )


def rows_of(frame):
    return [frame.columns, *frame.rows()]


def workbook(path, sheets, merges=()):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cells in merges:
                sheet.merge_range(*cells, "")
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if cell is not None:
                        sheet.write(number, column, cell)
    return path


def text(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return path


def assert_same_errors(found, expected):
    assert_frame_equal(found.tests.cast(pl.String), expected.tests.cast(pl.String))
    assert_frame_equal(found.points, expected.points)
    np.testing.assert_array_equal(found.matrix(), expected.matrix())


def assert_same_energy(found, expected):
    assert found.meter_ids.to_list() == expected.meter_ids.to_list()
    assert found.start == expected.start
    np.testing.assert_array_equal(found.forward, expected.forward)


def assert_same_voltage(found, expected):
    assert (found.start, found.days) == (expected.start, expected.days)
    for ours, theirs in zip(found.groups, expected.groups, strict=True):
        assert_frame_equal(ours.channels, theirs.channels)
        np.testing.assert_array_equal(ours.volts, theirs.volts)
