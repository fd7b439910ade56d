from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from meterlens import InputError
from tests.tables import exports
from tests.tables.exports import START, assert_same_energy, left_out, read, rows_of, workbook

CLEAN = exports.energy()
NAN = np.nan


def registers(multiplier=1):
    end = 1000 + pl.col("kwh").cum_sum().over("meter_id") / multiplier
    return CLEAN.with_columns(start=(end - pl.col("kwh") / multiplier).round(8), end=end.round(8))


def one_meter(**columns):
    days = [START + timedelta(day) for day in range(len(next(iter(columns.values()))))]
    return read(energy=pl.DataFrame({"meter_id": "7", "date": days, **columns}, strict=False))


def test_start_and_end_registers_with_a_multiplier(tmp_path):
    table = registers(40).select(
        电表局编号="meter_id",
        数据日期=pl.col("date").dt.strftime("%Y/%-m/%-d"),
        综合倍率=40,
        起始表码="start",
        终止表码="end",
    )
    found = read(energy=workbook(tmp_path / "e.xlsx", {"a": rows_of(table)})).data.energy
    assert_same_energy(found, read(energy=CLEAN).data.energy)


def test_frozen_registers_take_the_ledgers_multiplier():
    table = registers(40)
    frozen = pl.concat(
        [
            table.filter(date=START).select(ID="meter_id", DATA_DATE="date", PAP_R="start"),
            table.select(ID="meter_id", DATA_DATE=pl.col("date") + timedelta(1), PAP_R="end"),
        ]
    )
    found = read(energy=frozen, ledger=exports.ledger().with_columns(T_FACTOR=40)).data.energy
    assert_same_energy(found, read(energy=CLEAN).data.energy)


@pytest.mark.parametrize("exported", [1, 1 / 40])
def test_the_balance_says_whether_daily_figures_are_multiplied_already(exported):
    is_head = pl.col("meter_id") == exports.ledger()["meter_id"][0]
    table = CLEAN.with_columns(
        kwh=pl.when(is_head).then(20 * exported).otherwise("kwh"), 倍率=pl.when(is_head).then(40)
    )
    assert set(read(energy=table, ledger=exports.ledger()).data.energy.forward[0]) == {20}


def test_a_column_for_each_day():
    wide = CLEAN.pivot("date", index="meter_id", values="kwh")
    assert_same_energy(read(energy=wide).data.energy, read(energy=CLEAN).data.energy)


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ([99_990, 99_996, 2, 8], [6, 6, 6]),  # rollover
        ([5_000, 5_006, 1, 7], [6, NAN, 6]),  # swapped for a new meter
        ([5_000, 5_006, 0, 6], [6, NAN, 6]),
        ([50, 56, 8_000, 8_006], [6, NAN, 6]),  # swapped for a used one
        ([5_000, 5_006, 0, 5_018], [6, 6, 6]),  # a zero read
        ([0, 5_000, 5_006, 5_012], [6, 6]),
        ([5_000, 5_006, None, 5_018], [6, 6, 6]),  # a missed day
        ([0, 1_200, 1_350, 1_500], [150, 150]),
        ([0, 0, 0, 6], [0, 0, 6]),  # a new meter
    ],
)
def test_frozen_registers_make_no_spike(reads, expected):
    np.testing.assert_array_equal(one_meter(PAP_R=reads).data.energy.forward[0], expected)


@pytest.mark.parametrize("columns", [{"PAP_R": [5]}, {"PAP_R": [None, None], "RAP_R": [1, 2]}])
def test_registers_that_give_no_days_use_are_refused(columns):
    with pytest.raises(InputError, match="no day's forward energy"):
        one_meter(**columns)


def test_a_steady_loads_swap_for_a_somewhat_higher_register():
    reads = np.cumsum([9_000, *[150, 160] * 4, 1_200, 150])
    assert np.nanmax(one_meter(PAP_R=reads).data.energy.forward) == 160


def test_a_row_for_each_direction_and_tariff():
    rows = [
        CLEAN.with_columns(pl.col("kwh") * share, 电能类型=pl.lit(direction), 费率=pl.lit(tariff))
        for direction, tariff, share in [
            ("正向有功", "总", 1),
            ("正向有功", "峰", 0.4),
            ("反向有功", "总", 0.5),
        ]
    ]
    found = read(energy=pl.concat(rows)).data.energy
    assert_same_energy(found, read(energy=CLEAN).data.energy)
    np.testing.assert_array_equal(found.reverse, found.forward / 2)


@pytest.mark.parametrize("other", [{"kwh": 1.0}, {"date": pl.col("date") + timedelta(hours=12)}])
def test_several_figures_a_day_are_refused(other):
    timed = CLEAN.cast({"date": pl.Datetime})
    with pytest.raises(InputError, match="several figures"):
        read(energy=pl.concat([timed, timed.with_columns(**other)]))


def test_daily_figures_under_a_registers_header():
    found = read(energy=CLEAN.rename({"kwh": "正向有功总(kWh)"})).data.energy
    assert_same_energy(found, read(energy=CLEAN).data.energy)


def test_a_file_for_each_day(tmp_path):
    for (day,), rows in CLEAN.partition_by("date", as_dict=True, include_key=False).items():
        rows.write_csv(tmp_path / f"日电量{day:%Y%m%d}.csv")
    assert_same_energy(read(energy=tmp_path).data.energy, read(energy=CLEAN).data.energy)


@pytest.mark.parametrize("columns", [{"倍率": "400/5"}, {"倍率": "80倍"}, {"CT": "200/5", "PT": 2}])
def test_multipliers_as_people_write_them(columns):
    assert one_meter(PAP_R=[1, 2], **columns).data.energy.forward.tolist() == [[80]]


def test_a_transformer_without_its_multiplier_gives_no_supply():
    meters = [f"1{number:02}" for number in range(12)]
    ledger = pl.DataFrame(
        {"meter_id": meters, "area_id": "T", "role": ["transformer"] + ["customer"] * 11}
    )
    loaded = read(ledger=ledger, energy=ledger.select("meter_id", date=START, kwh=5.0))
    assert left_out(loaded) == {"unmultiplied": 1}
    assert np.isnan(loaded.data.energy.forward[:, 0]).tolist() == [True] + [False] * 11


def test_a_zero_read_between_start_and_end_registers():
    energy = one_meter(起始表码=[50, 56, 0, 68], 终止表码=[56, 0, 68, 74]).data.energy
    assert energy.forward.tolist() == [[6, 6, 6, 6]]
    assert energy.spread.tolist() == [[False, True, True, False]]


def test_exported_daily_figures_that_cannot_be_use_are_listed():
    loaded = one_meter(kwh=[5, 6, -4_000, 5, 99_990, 7])
    np.testing.assert_array_equal(loaded.data.energy.forward[0], [5, 6, NAN, 5, NAN, 7])
    assert left_out(loaded) == {"impossible_use": 2}


def test_reverse_registers_and_units():
    assert one_meter(PAP_R=[1, 2, 4], RAP_R=[10, 15, 15]).data.energy.reverse.tolist() == [[5, 0]]
    assert one_meter(**{"电量(万kWh)": [0.5]}).data.energy.forward.tolist() == [[5_000]]


def test_energy_into_and_out_of_the_area():
    is_head = pl.col("meter_id") == exports.ledger()["meter_id"][0]
    sides = CLEAN.select(
        "meter_id",
        "date",
        供入电量=pl.when(is_head).then("kwh").otherwise(0),
        供出电量=pl.when(is_head).then(0).otherwise("kwh"),
    )
    found = read(energy=sides, ledger=exports.ledger()).data.energy
    assert_same_energy(found, read(energy=CLEAN).data.energy)
    assert not found.reverse.any()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    first=st.sampled_from([3.0, 4_321.5, 99_950.0]),
    days=st.lists(
        st.tuples(st.integers(1, 3_000), st.sampled_from("rrr0-")), min_size=3, max_size=20
    ),
)
def test_registers_conserve_energy_whatever_reads_fail(first, days):
    use = np.array([hundredths for hundredths, _ in days]) / 100
    true = (first + np.cumsum([0, *use])).round(2) % 100_000
    assume(true[-1])  # a last read of zero cannot be told from a failed one
    fates = ["r", *(fate for _, fate in days[:-1]), "r"]
    reads = [
        {"r": value, "0": 0.0, "-": None}[fate] for value, fate in zip(true, fates, strict=True)
    ]
    found = one_meter(PAP_R=reads).data.energy.forward[0]
    assert found.sum() == pytest.approx(use.sum())
    assert found.max() <= use.max() + 1e-6
