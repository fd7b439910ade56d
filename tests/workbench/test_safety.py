import io
from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens.cli import main
from meterlens.store import accounts
from meterlens.workbench.access import MOST_FAILURES
from meterlens.workbench.files import safe_name
from tests.workbench.harness import Desk, client_of, exports

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def url():
    """The guards do not depend on the kind of store."""


@pytest.fixture
def shared(workspace, monkeypatch):
    monkeypatch.setattr(accounts, "COST", (16, 1, 1))
    for name, flags in (("张三", []), ("guest", ["--read-only"])):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{name} password\n"))
        assert main(["accounts", "add", name, *flags, "--data", str(workspace.folder)]) == 0
    return Desk(client_of(workspace, hosts=["Lab-Server"]))


def sign_in(desk, name, status=None):
    return desk.call(
        "POST", "/session", status, json={"name": name, "password": f"{name} password"}
    )


def routes(desk):
    for path, methods in desk.client.app.openapi()["paths"].items():
        address = path.removeprefix("/api").format(number=1, queue="bench", name="report.html")
        yield from ((method.upper(), address) for method in methods if address != "/session")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8596", 200),
        ("[::1]:8596", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("other.example@localhost", 400),
        ("192.0.2.1:8596", 400),
        ("[", 400),
    ],
)
def test_only_our_own_host_names_are_answered(desk, host, status):
    for path in ("/", "/api/runs", "/static/icon.svg"):
        assert desk.client.get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Referer": "http://other.example/127.0.0.1:8596"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_cross_site_writes_are_refused(desk, headers):
    for method, path in routes(desk):
        if method != "GET":
            desk.call(method, path, 403, headers=headers)
    desk.call("DELETE", "/demo", headers={"Origin": "http://127.0.0.1:8596"})


@pytest.mark.parametrize("sharing", [["--host", "0.0.0.0"], ["--host", ""], ["--name", "lab"]])
def test_it_is_not_shared_without_accounts(tmp_path, capsys, sharing):
    assert main(["serve", "--data", str(tmp_path), "--lang", "en", *sharing]) == 2
    assert "meterlens accounts add" in capsys.readouterr().err


def test_nothing_is_shown_before_signing_in(shared):
    for method, path in routes(shared):
        shared.call(method, path, 401)
    answer = shared.client.get(
        "/lookup?q=1", headers={"Host": "lab-server"}, follow_redirects=False
    )
    assert answer.headers["location"] == "/sign-in?then=%2Flookup%3Fq%3D1"
    for elsewhere in ("//other.example", "/%09/other.example", "javascript:1"):
        assert 'data-then="/"' in shared.page(f"/sign-in?then={elsewhere}")


def test_a_reader_sees_all_and_changes_nothing_and_an_editor_signs_verdicts(shared):
    sign_in(shared, "张三")
    shared.run("bench")
    finding = shared.findings("bench")[0]
    verdict = shared.judge(finding, "confirmed", name="")
    assert (verdict["name"], verdict["recorded_by"]) == ("张三", "张三")
    shared.call("DELETE", "/session")
    shared.call("GET", "/runs", 401)
    assert shared.call("GET", "/runs", auth=("guest", "guest password"))["rows"]

    sign_in(shared, "guest")
    for method, path in routes(shared):
        if method != "GET" and path != "/predictions":
            shared.call(method, path, 403)
    for path in ("/", "/files", "/files/1", "/runs/1", "/queues/bench", "/findings/1"):
        assert shared.page(path).count("data-api") == 1  # signing out


def test_removing_the_last_account_does_not_open_a_shared_workbench(shared, workspace):
    sign_in(shared, "guest")
    for name in ("guest", "张三"):
        assert main(["accounts", "remove", name, "--data", str(workspace.folder)]) == 0
    shared.call("GET", "/runs", 401)


def test_guessing_passwords_has_to_wait(shared):
    for _ in range(MOST_FAILURES):
        sign_in(shared, "nobody", 401)
    sign_in(shared, "guest", 429)


def test_an_upload_over_the_limit_is_refused_whether_or_not_it_says_its_size(workspace):
    desk = Desk(client_of(workspace, upload_megabytes=1))
    big = desk.client.build_request("POST", "/api/files", files={"files": ("a.csv", b"1" * 2**20)})
    headers = {"Content-Type": big.headers["Content-Type"]}
    for content in (big.read(), iter([big.read()])):
        assert (
            "1 MB"
            in desk.call("POST", "/files", 413, content=content, headers=headers)["problems"][0]
        )
    assert desk.get("/files")["rows"] == []


def test_an_upload_cannot_choose_its_path(desk, workspace, tmp_path):
    for name in ("../../a.csv", "..\\..\\a.csv", str(tmp_path / "a.csv"), "C:\\a.csv"):
        desk.upload(name, b"x")
    places = [path.parent.parent for path in tmp_path.rglob("a.csv")]
    assert places == [workspace.folder / "uploads"] * 4


@settings(derandomize=True)
@given(st.text() | st.text("./\\: con1\n", max_size=8) | st.text("台.", min_size=100))
def test_any_name_becomes_one_plain_file_name(name):
    safe = safe_name(name)
    assert PureWindowsPath(safe).name == safe == safe.rstrip(" .") != ""
    assert not PureWindowsPath(safe).is_reserved()
    assert len(safe.encode()) <= 255


def test_an_order_names_uploads_and_never_a_path_or_database(desk, workspace, tmp_path):
    secret = tmp_path / "limits.toml"
    secret.write_text("secret = 1")
    for source in (str(secret), f"sqlite:///{workspace.folder}/meterlens.db#accounts", 99):
        desk.call("POST", "/runs", 400, json={"analysis": "bench", "files": {"errors": [source]}})
    failed = desk.ended(desk.order("bench", options={"limits": str(secret)}))
    assert failed["state"] == "failed"
    assert "secret" not in str(failed["outcome"])
    assert str(workspace.folder) not in str(failed["outcome"])
    for name in ("../../../meterlens.db", "..%2F..%2F..%2Fmeterlens.db", str(secret)):
        assert desk.client.get(f"/api/runs/{failed['id']}/files/{name}").status_code == 404


def test_users_text_stays_text_on_every_page(desk):
    ledger = exports("topology")["ledger"]
    ledger = ledger.with_columns(
        address=ledger["address"] + MARKUP, area_id=MARKUP + ledger["area_id"]
    )
    desk.run("topology", {**exports("topology"), "ledger": ledger.rename({"meter_box": MARKUP})})
    finding = next(f for f in desk.findings("topology") if f["fields"]["address"]["text"])
    desk.judge(finding, "confirmed", name=MARKUP, note=MARKUP, found=MARKUP)
    pages = ["/files/1", "/queues/topology", "/queues/topology/sheet", f"/findings/{finding['id']}"]
    for path in [*pages, f"/lookup?q={finding['subject']}", f"/lookup?q={MARKUP}"]:
        page = desk.page(path)
        assert "&lt;img src=x" in page
        assert MARKUP not in page
    policy = desk.client.get("/api/runs/1/files/report.html").headers["Content-Security-Policy"]
    assert policy.startswith("sandbox")
