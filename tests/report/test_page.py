import numpy as np
import polars as pl
import pytest

from meterlens.core.charts import Axis, Chart, Series
from meterlens.core.findings import Page, Section, Table
from meterlens.report.page import render, render_page
from meterlens.report.save import save
from tests.browser import check_report, chromium, visit
from tests.report.runs import HOSTILE, example, meters


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return save(example(), tmp_path_factory.mktemp("report"))


@pytest.fixture
def seen(browser, report):
    seen = visit(browser, report)
    seen.page.wait_for_selector("body[data-ready]")
    yield seen
    assert seen.problems == []
    seen.page.close()


def column(page, number):
    return page.locator(f"#part-1 tbody td:nth-child({number})").all_inner_texts()


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_chart_is_drawn_offline_and_users_text_stays_text(browser, tmp_path, lang):
    page = check_report(browser, save(example(lang), tmp_path)).page
    assert HOSTILE in page.inner_text(".answer")
    page.locator(".plot").first.hover()
    page.locator(".plot div", has_text=HOSTILE).first.wait_for()
    assert page.locator("img").count() == 0
    check_report(browser, next((tmp_path / "handouts").iterdir()))


def test_tables_page_sort_and_filter(seen):
    page = seen.page
    page.click("#part-1 >> text=Next")
    assert column(page, 1)[0].endswith("015")
    for first in ("-1.67", "+11.33", "-1.67"):
        page.click("th >> text=Error (%)")
        assert column(page, 4)[0] == first
    page.select_option("select[aria-label=Verdict]", "fail")
    assert column(page, 3) == ["fail"] * 10
    page.fill("#part-1 input", "厂家乙 028")
    assert column(page, 1) == ["28".zfill(22)]
    page.fill("#part-1 input", "absent")
    assert page.inner_text("#part-1 .pager span") == "No row here matches."


def test_a_detail_is_drawn_on_a_click_or_a_link(seen):
    page = seen.page
    assert page.locator("dialog .plot").count() == 0
    page.click("tr[data-detail]")
    assert page.inner_text("dialog h2") == HOSTILE
    assert "-1.67" in page.inner_text("dialog h2 + .scroll")
    assert page.locator("dialog .plot svg").count() == 2
    page.click("dialog >> text=Close")
    page.locator("main .plot").last.click(position={"x": 400, "y": 30})
    page.wait_for_selector("dialog[open]")
    page.keyboard.press("Escape")
    page.goto(f"{page.url}#detail-0")
    page.wait_for_selector("dialog[open]")


def test_paper_gets_whole_tables_and_charts_that_fit(seen):
    page = seen.page
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(column(page, 1)) == 40
    assert all(chart.bounding_box()["width"] <= 681 for chart in page.locator(".plot svg").all())
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert len(column(page, 1)) == 15


def test_a_huge_run_stays_small_and_says_what_it_cut():
    noise = np.random.default_rng(0).random((2, 300_000))
    cloud = Chart("", Axis(), Axis(), [Series("", "scatter", *noise)])
    wordy = Table("wordy", "", pl.DataFrame({"text": ["长" * 2_000] * 5_000}))
    tables = [meters(200_000), wordy]
    details = {str(n): Section("", [cloud]) for n in range(1_000)}
    page = render(example(tables=tables, sections=[Section("", [*tables, cloud])], details=details))
    assert len(page.encode()) < 20e6
    for note in (
        "of 200,000 rows are here. All are in meters.csv",
        "of 300,000 points",
        "of 1,000 cases",
    ):
        assert note in page


def test_a_page_of_its_own_links_to_files_and_needs_no_chart_library():
    page = render_page(Page("Index", []), "report", "zh", [("<b>", "a b/report.html")])
    assert '<a href="a%20b/report.html">&lt;b&gt;</a>' in page
    assert len(page) < 100_000
    assert "Apache License" in render(example())
