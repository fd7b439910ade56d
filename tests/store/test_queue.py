from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy.exc import IntegrityError

from meterlens.store import findings, runs, verdicts
from meterlens.store.database import Store
from tests.store.surveys import day, flag, judge, subjects, survey


def test_a_second_run_shows_what_is_new_still_there_and_gone(store):
    assert survey(store, flag("a"), flag("b"), flag("c"), flag("elsewhere")) == {"new": 4}
    second = survey(store, flag("a"), flag("d"), cleared={"b"}, undecided={"c"})
    assert second == {"new": 1, "still": 1, "gone": 1, "unclear": 1}
    assert subjects(store, "open") == ["a", "c", "d", "elsewhere"]
    assert subjects(store, "gone") == ["b"]
    assert survey(store, cleared={"b"}) == {}
    assert survey(store, flag("b")) == {"returned": 1}
    assert subjects(store, "gone") == []


@pytest.mark.parametrize("verdict", ["rejected", "repaired"])
@pytest.mark.parametrize(
    ("again", "days", "digest", "returns"),
    [
        (flag("a"), (1, 10), "a", False),
        (flag("a", "drift"), (1, 11), "b", False),  # all of it from before the visit
        (flag("a"), (3, 13), "b", False),  # a nightly window that moved on by a day
        (flag("a", onset=5), (3, 15), "b", False),
        (flag("a", onset=14), (3, 15), "b", True),
        (flag("a", "drift"), (3, 15), "b", True),
        (flag("a"), (10, 20), "b", True),
        (flag("a"), None, "b", False),
        (flag("a", "drift"), None, "a", False),
        (flag("a", "drift"), None, "b", True),
    ],
)
def test_a_closed_finding_returns_only_on_new_evidence(
    store, verdict, again, days, digest, returns
):
    survey(store, flag("a"))
    judge(store, "a", verdict, on=12)
    change = "returned" if returns else "held"
    assert survey(store, again, days=days, digest=digest) == {change: 1}
    assert subjects(store, "open") == ["a"] * returns
    assert subjects(store, verdict) == ["a"]


def test_withdrawing_the_verdict_of_an_earlier_episode_does_not_queue_the_subject_twice(store):
    survey(store, flag("a"))
    first = judge(store, "a", "rejected")
    survey(store, flag("a"), days=(15, 20))
    verdicts.record(store, [verdicts.Verdict(first, "open", "王工", day(21))])
    assert subjects(store, "open") == ["a"]


def test_history_keeps_every_verdict_and_analyses_get_those_that_stand(store):
    stories = {
        "corrected": ["confirmed", "rejected"],
        "mended": ["confirmed", "repaired", "repaired"],
        "mended after all": ["rejected", "repaired"],
        "withdrawn": ["confirmed", "open"],
    }
    survey(store, *map(flag, stories))
    for subject, story in stories.items():
        numbers = [judge(store, subject, verdict) for verdict in story]
        assert [row.verdict for row in verdicts.history(store, numbers)] == story
    assert [(row.subject, row.verdict) for row in verdicts.standing(store, "bench", False)] == [
        ("corrected", "rejected"),
        ("mended", "confirmed"),
        ("mended", "repaired"),
        ("mended after all", "repaired"),
    ]


def test_precision_counts_each_visit_to_a_flagged_subject_by_method(store):
    survey(store, *map(flag, "abcd"), method="default")
    survey(store, flag("e"), method="lof")
    for subject, verdict in zip(
        "abce", ["confirmed", "repaired", "rejected", "rejected"], strict=True
    ):
        judge(store, subject, verdict)
    findings.adopt(store, "bench", False, flag("never flagged"))
    judge(store, "never flagged", "rejected")
    counted = [(r.method, r.visited, r.confirmed) for r in findings.outcomes(store, "bench")]
    assert counted == [("default", 3, 2), ("lof", 1, 0)]


def test_the_demo_stays_apart_and_can_be_removed(store):
    survey(store, flag("a"))
    assert survey(store, flag("a"), demo=True) == {"new": 1}
    judge(store, "a", "rejected")
    assert not list(verdicts.standing(store, "bench", False))
    assert runs.remove_demo(store) == ([2], [])
    assert findings.count(store, findings.Selection()) == {
        **dict.fromkeys(findings.LISTS, 0),
        "open": 1,
    }


def test_a_batch_of_verdicts_is_kept_whole_or_not_at_all(store):
    survey(store, flag("a"))
    with pytest.raises(IntegrityError):
        verdicts.record(store, [verdicts.Verdict(n, "confirmed", "x", day(2)) for n in (1, 99)])
    assert subjects(store, "open") == ["a"]
    assert not verdicts.history(store, [1])


def test_users_and_runs_at_once_lose_nothing(store, address):
    survey(store, flag("a"))

    def work(name):
        with closing(Store(address)) as own:
            for turn in range(10):
                judge(own, "a", ("confirmed", "open")[turn % 2], name=f"{name}{turn}")
                survey(own, flag("a"), flag(f"shared {turn}"))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, "wxyz"))
    history = verdicts.history(store, [1])
    assert {row.name for row in history} == {f"{n}{turn}" for n in "wxyz" for turn in range(10)}
    assert findings.get(store, 1).state == history[-1].verdict
    assert len(subjects(store, "open")) == 11
