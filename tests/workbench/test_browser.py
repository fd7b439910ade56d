"""From upload through verdict to a changed second run, in Chromium against a real server."""

import openpyxl
import pytest
from playwright.sync_api import expect

from meterlens.store import accounts
from meterlens.workbench.workspace import open_workspace
from tests.browser import chromium, visit
from tests.workbench.harness import PATIENCE_SECONDS, exports, serving

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, tmp_path):
    with serving(tmp_path / "data") as (_, desk):
        address = str(desk.client.base_url)
        seen = visit(browser, address)
        seen.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield seen.page
        assert [problem for problem in seen.problems if "400 (Bad Request)" not in problem] == []
        assert all(request.startswith(address) for request in seen.requests)


def drop(page, tables):
    files = page.evaluate_handle("new DataTransfer()")
    for name, table in tables.items():
        add = "(files, [text, name]) => files.items.add(new File([text], name))"
        files.evaluate(add, [table.write_csv(), f"{name}.csv"])
    page.dispatch_event(".drop", "drop", {"dataTransfer": files})


def changes_when_done(page, number):
    page.wait_for_url(f"**/runs/{number}")
    expect(page.locator("#run:not([data-poll])")).to_be_visible()
    assert page.locator("#run").get_attribute("data-state") == "done"
    tiles = page.locator("[data-change]").all()
    return {
        tile.get_attribute("data-change"): int(tile.locator("b").inner_text()) for tile in tiles
    }


def subjects(page):
    return page.locator("tbody a b").all_inner_texts()


def run_again(page):
    page.click("nav [href='/runs']")
    page.click("[href='/runs/1']")
    page.click("[data-api$='/again'] button")
    return changes_when_done(page, 2)


def test_bench_in_english_with_a_corrected_column_and_one_verdict_at_a_time(page, tmp_path):
    exports("bench")["errors"].rename({"error": "dev.2"}).write_csv(tmp_path / "errors.csv")
    page.set_input_files(".drop input", tmp_path / "errors.csv")
    expect(page.locator("#files")).to_contain_text("Needs a correction")
    page.click("text=errors.csv")
    page.get_by_label("dev.2").select_option("error")
    page.click("text=Save and read again")
    page.click("[href^='/analyses/bench']")
    page.click("button:text('Run the analysis')")
    flagged = changes_when_done(page, 1)["new"]
    assert flagged >= 3

    with page.expect_download() as download:
        page.click("[href$='positions.csv']")
    assert download.value.path().read_text(encoding="utf-8-sig").count(",suspect,") == flagged
    with page.expect_popup() as report:
        page.click("text=Open the report")
    report.value.wait_for_selector("body[data-ready]")

    page.click("text=Work the queue")
    sound, faulty, *others = subjects(page)
    page.click(f"b:text-is('{sound}')")
    page.check("[value=rejected]")
    page.fill("[name=name]", "Wang")
    page.fill("[name=note]", "<b>pins are clean</b>")
    page.click("text=Save the verdict")
    expect(page.locator(".history")).to_contain_text("<b>pins are clean</b>")
    page.click("text=Next open finding")
    expect(page.locator("h1")).to_contain_text(faulty)
    expect(page.locator("[name=name]")).to_have_value("Wang")
    page.check("[value=confirmed]")
    page.click("text=Save the verdict")
    expect(page.locator("#notice")).to_be_visible()

    second = run_again(page)
    assert second["gone"] + second["still"] + second.get("unclear", 0) == flagged
    page.click("[data-change=gone]")
    assert sound in subjects(page)
    assert faulty not in subjects(page)
    page.click("text=Show the whole queue")
    assert set(subjects(page)) & set(others)
    assert not {sound, faulty} & set(subjects(page))
    expect(page.locator(".precision")).to_contain_text("1 of 2")


def test_topology_in_chinese_signed_in_with_a_printed_sheet_and_a_filled_in_work_list(
    page, tmp_path
):
    with open_workspace(tmp_path / "data") as workspace:
        accounts.put(workspace.store, "李师傅", "一个够长的密码 1", "editor")
    page.click("text=中文")
    page.fill("[name=name]", "李师傅")
    page.fill("[name=password]", "一个够长的密码 1")
    page.click("button:text('登录')")
    page.click("[href='/analyses/topology']")
    page.click("button:text('开始分析')")
    expect(page.locator(".problems")).to_contain_text("请选择台区档案")
    page.click(".brand")
    page.wait_for_load_state()
    drop(page, exports("topology"))
    expect(page.locator("#files small", has_text="行")).to_have_count(3)
    page.click("[href='/analyses/topology']")
    page.click("button:text('开始分析')")
    flagged = changes_when_done(page, 1)["new"]
    assert flagged >= 3

    page.click("text=前往核查队列")
    meters = subjects(page)
    page.get_by_label(meters[1]).check()
    page.click("text=打印核查单")
    assert page.locator(".sheet td > b").all_inner_texts() == [meters[1]]
    assert b"/MediaBox [0 0 594.9" in page.pdf(prefer_css_page_size=True)  # A4, in points
    page.click("text=返回队列")

    with page.expect_download() as download:
        page.click("text=下载清单")
    download.value.save_as(tmp_path / "清单.xlsx")
    book = openpyxl.load_workbook(tmp_path / "清单.xlsx")
    header, first, second, *_ = book.active.rows
    column = {cell.value: cell.column - 1 for cell in header}
    first[column["核查结论"]].value, second[column["核查结论"]].value = "档案无误", "户变错误"
    book.save(tmp_path / "清单.xlsx")
    page.click("text=上传核查结果")
    page.set_input_files("#returns [type=file]", tmp_path / "清单.xlsx")
    page.click("text=录入结论")
    expect(page.locator("#notice")).to_contain_text("录入 2 条结论")

    assert run_again(page)["gone"] >= 1
    page.click("[data-change=gone]")
    cleared = first[column["电能表编号"]].value
    assert cleared in subjects(page)
    page.fill(".search input", cleared)
    page.press(".search input", "Enter")
    expect(page.locator(".is-status-confirmed")).to_be_visible()
    expect(page.locator(".is-rejected")).to_be_visible()
