from datetime import datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

from meterlens.tables.containers import sheet
from tests.tables import exports
from tests.tables.exports import assert_same_voltage, left_out, read, workbook

CLEAN = exports.voltage()


def same_as_clean(source):
    loaded = read(voltage=source)
    assert_same_voltage(loaded.data.voltage, read(voltage=CLEAN).data.voltage)
    return loaded


def a_day_to_a_row():
    moment = pl.col("time").dt
    slot = moment.hour().cast(pl.Int32) * 4 + moment.minute() // 15
    rows = CLEAN.with_columns(pl.col("phase").fill_null("A"), date=moment.date(), slot=slot)
    return rows.pivot("slot", index=["meter_id", "date", "phase"], values="volts")


def test_each_meter_keeps_its_own_rate():
    fine, coarse = read(voltage=CLEAN).data.voltage.groups
    assert (fine.minutes, fine.channels["phase"].to_list()) == (15, ["A", "B", "C"])
    assert (coarse.minutes, coarse.channels["phase"].to_list()) == (60, [None] * 3)
    values = np.concatenate([fine.volts.ravel(), coarse.volts.ravel()])
    np.testing.assert_array_equal(values, CLEAN["volts"].cast(pl.Float32))


def test_the_order_of_rows_and_the_size_of_chunks_do_not_matter(monkeypatch):
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 800)
    assert not same_as_clean(CLEAN.sample(fraction=1, shuffle=True, seed=0)).left_out


def test_state_grids_curve_table():
    table = a_day_to_a_row().with_columns(pl.col("phase").replace({"A": "1", "B": "2", "C": "3"}))
    table.columns = ["ID", "DATA_DATE", "PHASE_FLAG", *(f"U{n}" for n in range(1, 97))]
    same_as_clean(table)


def test_hourly_readings_packed_into_the_first_numbered_columns():
    rows = [
        row if row[4] else [*row[:3], *row[3::4], *[None] * 72] for row in a_day_to_a_row().rows()
    ]
    names = ["ID", "DATA_DATE", "PHASE_FLAG", *(f"U{n}" for n in range(1, 97))]
    same_as_clean(pl.DataFrame(rows, names, orient="row"))


def test_clock_times_as_headers_and_households_labelled_phase_a(tmp_path):
    table = a_day_to_a_row().with_columns(pl.col("phase") + "相")
    header = [
        "电表局编号",
        "数据日期",
        "电压所属相序",
        *(time(n // 4, n % 4 * 15) for n in range(96)),
    ]
    same_as_clean(workbook(tmp_path / "v.xlsx", {"1#箱变": [header, *table.rows()]}))


def test_a_column_for_each_phase_with_zeros_for_those_a_household_lacks():
    table = CLEAN.with_columns(pl.col("phase").fill_null("A") + "相电压")
    same_as_clean(table.pivot("phase", index=["meter_id", "time"], values="volts").fill_null(0))


def test_date_and_time_in_two_columns():
    moment = pl.col("time").dt
    same_as_clean(CLEAN.with_columns(date=moment.strftime("%Y%m%d"), time=moment.strftime("%H:%M")))


@pytest.mark.parametrize("seconds", [-50, 3, 170])
def test_stamps_a_little_off_the_hour(seconds):
    same_as_clean(CLEAN.with_columns(pl.col("time") + timedelta(seconds=seconds)))


def test_a_date_that_stands_for_none_is_no_date():
    odd = CLEAN[:1].with_columns(time=datetime(9999, 12, 31))
    assert left_out(same_as_clean(pl.concat([CLEAN, odd]))) == {"bad_date": 1}


def test_zeros_copies_and_a_reset_clock_are_counted():
    odd = pl.concat(
        [
            CLEAN[:3],
            CLEAN[:2].with_columns(volts=0.0),
            CLEAN[:1].with_columns(time=datetime(2000, 1, 1)),
        ]
    )
    loaded = same_as_clean(pl.concat([CLEAN, odd]))
    assert left_out(loaded) == {"no_voltage": 2, "repeated_voltage": 3, "stray_date": 1}
