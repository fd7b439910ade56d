from meterlens.store import facts, runs
from tests.store.surveys import finish, start_with_facts


def record(store, terms, digest=None, **keywords):
    run_id, _ = start_with_facts(store, terms, **keywords)
    finish(store, run_id, digest=digest)
    facts.drop_superseded(store, runs.get(store, run_id))


def sources(store, term):
    return [(known.sheet.run_id, known.total) for known in facts.about(store, term, 10)]


def test_a_run_replaces_only_what_its_own_analysis_said_of_its_own_subjects(store, monkeypatch):
    monkeypatch.setattr(facts, "STEP", 2)
    record(store, ["a", "b", "c", "d"], within="north")
    record(store, ["a"], within="batch", analysis="grade")
    record(store, ["a"], within="demo", demo=True)
    record(store, ["e", "b", "c", "f", "a"], within="south")
    assert sources(store, "a") == [(4, 1), (3, 1), (2, 1)]
    assert sources(store, "d") == [(1, 1)]
    assert sources(store, "north") == [(1, 1)]
    [south] = facts.about(store, "south", 2)
    assert ([row.term for row in south.rows], south.total, south.direct) == (["e", "b"], 5, False)


def test_a_run_on_the_same_files_takes_back_rows_that_it_no_longer_gives(store):
    record(store, ["retest in May"], digest="May")
    record(store, ["retest in June"], digest="June")
    record(store, ["other"], digest="June")
    assert (sources(store, "retest in May"), sources(store, "retest in June")) == ([(1, 1)], [])


def test_a_run_that_did_not_finish_is_never_seen(store):
    record(store, ["a"])
    run_id, _ = start_with_facts(store, ["a", "b"])
    assert sources(store, "a") == [(1, 1)]
    assert finish(store, run_id, "cancelled")
    assert not finish(store, run_id, "done")
    facts.drop_abandoned(store)
    assert (sources(store, "a"), sources(store, "b")) == ([(1, 1)], [])


def test_the_end_of_an_identifier_finds_it_and_wildcards_are_plain_text(store):
    record(store, ["330001423", "330001999", "330002423", "9%423"])
    assert [row.term for row in facts.ending_in(store, "1423", 5)] == ["330001423"]
    assert [row.term for row in facts.ending_in(store, "%423", 5)] == ["9%423"]
    assert not facts.about(store, "a\0b", 5)
