import pytest

from meterlens.cli import main
from meterlens.demo import tour
from tests.browser import check_report, chromium


@pytest.fixture(scope="module", params=["en", "zh"])
def demo(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    _, lines = tour.run_demo(folder, 0, request.param, lambda *_: None)
    return folder, {line.values["subject"].key.rpartition(".")[2]: line.values for line in lines}


def test_the_demo_finds_what_it_planted(demo):
    for subject, outcome in demo[1].items():
        if outcome["by_guessing"] is None:
            assert outcome["found"] >= 0.5 * outcome["planted"] > 0, subject
            assert outcome["false_alarms"] <= 1, subject
        else:
            assert outcome["found"] > 1.3 * outcome["by_guessing"], subject


def test_every_page_opens_offline_and_draws_its_charts(demo):
    reports = [demo[0] / name / "report.html" for name in tour.RESULT_FOLDERS.values()]
    with chromium() as browser:
        index = check_report(browser, demo[0] / "index.html").page
        links = {link.evaluate("a => a.href") for link in index.locator("a").all()}
        assert {report.as_uri() for report in reports} <= links
        for report in reports:
            check_report(browser, report).page.close()


def test_a_folder_that_cannot_be_written_is_named(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["demo", "--out", str(tmp_path / "taken")]) == 2
    assert "taken" in capsys.readouterr().err
