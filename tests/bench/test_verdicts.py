from datetime import timedelta

import polars as pl
import pytest

from tests.bench.lab import (
    BY_CURRENT,
    BY_PHASE,
    END,
    HERE,
    LATE,
    MIDDLE,
    TURN,
    add,
    check,
    here,
    sound,
    suspects,
    verdict,
)

FAULT = 0.15 * BY_CURRENT


@pytest.mark.parametrize("word", ["faulty", "repaired"])
def test_a_repaired_position_is_judged_afresh(word):
    cured = here(check(add(sound(), FAULT, HERE & ~LATE), verdicts=verdict(word, MIDDLE)))
    assert (cured["status"], cured["reason_code"]) == ("sound", "sound+afresh")
    next_day = pl.col("tested_at") > MIDDLE + timedelta(days=1)
    assert cured["meters"] == sound().filter(HERE, next_day)["meter_id"].n_unique()
    assert here(check(add(sound(), FAULT), verdicts=verdict(word, MIDDLE)))["status"] == "suspect"


@pytest.mark.parametrize("hour", [0, 17])
def test_tests_on_the_day_of_a_repair_do_not_count_against_it(hour):
    errors = add(sound(), 3 * FAULT, HERE & (pl.col("tested_at") < MIDDLE + timedelta(hours=17)))
    repaired = verdict("repaired", MIDDLE + timedelta(hours=hour))
    assert here(check(errors, verdicts=repaired))["status"] == "sound"


@pytest.mark.parametrize("at", [END, None])
@pytest.mark.parametrize(
    ("word", "status"), [("faulty", "suspect"), ("sound", "sound"), ("repaired", "cannot_tell")]
)
@pytest.mark.parametrize("size", [0, 1])
def test_a_verdict_stands_until_there_are_newer_tests(word, status, at, size):
    result = check(add(sound(), size * FAULT), verdicts=verdict(word, at))
    assert here(result)["status"] == status
    assert result.inspect.is_empty()


def test_sound_excuses_what_was_there_but_not_what_comes_later():
    cleared = verdict("sound", MIDDLE)
    assert here(check(add(sound(), FAULT), verdicts=cleared))["status"] == "sound"
    later = HERE & (TURN > 40)
    assert here(check(add(sound(), FAULT, later), verdicts=cleared))["status"] == "suspect"


def test_verdicts_teach_what_is_harmless():
    places = [(unit, f"{n:02}") for unit in ("U01", "U02", "U03", "U04") for n in (5, 9, 13)]
    errors = add(
        sound(units=8, positions=24),
        0.06 * BY_PHASE,
        pl.concat_str("unit", "position").is_in(["".join(p) for p in places]),
    )
    others = [place for place in places if place != ("U02", "05")]
    taught = {
        word: here(
            check(errors, verdicts=pl.concat(verdict(word, END, *place) for place in others))
        )
        for word in ("sound", "faulty")
    }
    assert taught["faulty"]["score"] > 0.99
    assert taught["sound"]["score"] < 0.5


def test_verdicts_find_their_position_without_its_zeros_or_line():
    given = pl.concat([verdict("faulty", position="5"), verdict("faulty", position="99")])
    result = check(sound(), verdicts=given.drop("line"))
    assert suspects(result.positions) == {("U02", "05")}
    assert [(left.reason.key, left.count) for left in result.run.left_out] == [
        ("bench.left_out.verdict", 1)
    ]
