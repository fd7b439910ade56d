"""Kills, crashes, cancels and backups."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2
import psutil

from meterlens.cli import main
from meterlens.workbench import tasks
from meterlens.workbench.workspace import open_workspace
from tests.workbench import endless
from tests.workbench.harness import Desk, client_of, eventually, serving


def is_dead(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_kill_during_writes_loses_no_acknowledged_verdict_and_fails_the_run(workspace, desk):
    first = desk.run("bench")
    findings = desk.findings("bench")[:2]
    acknowledged = []

    def write(remote, user):
        with suppress(httpx2.TransportError):
            for turn in count():
                verdict = ("confirmed", "rejected", "open")[turn % 3]
                kept = remote.judge(findings[turn % 2], verdict, note=f"{user} {turn}")
                acknowledged.append((kept["id"], kept["note"]))

    with serving(workspace.folder) as (server, remote), ThreadPoolExecutor(4) as users:
        writers = [users.submit(write, remote, user) for user in "wxyz"]
        eventually(lambda: len(acknowledged) > 60 or any(writer.done() for writer in writers))
        queued = [remote.call("POST", f"/runs/{first['id']}/again") for _ in range(5)]
        eventually(lambda: remote.get(f"/runs/{queued[0]['id']}")["state"] != "queued")
        workers = psutil.Process(server.pid).children()
        server.kill()
    assert [writer.exception() for writer in writers] == [None] * 4
    assert workers
    eventually(lambda: all(map(is_dead, workers)))

    with open_workspace(workspace.folder) as reopened:
        after = Desk(client_of(reopened))
        stored = [after.get(f"/findings/{finding['id']}") for finding in findings]
        kept = {(row["id"], row["note"]) for finding in stored for row in finding["verdicts"]}
        assert set(acknowledged) <= kept
        assert all(finding["state"] == finding["verdicts"][-1]["verdict"] for finding in stored)
        failed = after.get(f"/runs/{queued[-1]['id']}")
        assert failed["state"] == "failed"
        assert "interrupted" in failed["outcome"]["problems"][0]
        assert after.again(failed)["state"] == "done"


def test_pages_answer_during_a_run_and_a_cancel_stops_all_its_processes(workspace, monkeypatch):
    monkeypatch.setattr(tasks, "run_analysis", endless.spin)
    monkeypatch.setattr(tasks, "read_uploads", endless.crash)
    with client_of(workspace) as client:
        desk = Desk(client)
        running = desk.order("bench")
        waiting = desk.call("POST", f"/runs/{running}/again")["id"]
        step = eventually(lambda: desk.get(f"/runs/{running}")["progress"])["step"]
        processes = [psutil.Process(int(pid)) for pid in step.split()]
        assert step in desk.page(f"/runs/{running}")
        for number in (waiting, running):
            assert not any(map(is_dead, processes))
            assert desk.call("POST", f"/runs/{number}/cancel")["state"] == "cancelled"
        eventually(lambda: all(map(is_dead, processes)))

        monkeypatch.setattr(tasks, "run_analysis", endless.crash)
        assert "memory" in desk.again({"id": running})["outcome"]["problems"][0]
        eventually(lambda: desk.get("/files/1")["state"] == "unusable")
        assert "memory" in desk.page("/files/1")
        assert desk.get(f"/runs/{running}")["state"] == "cancelled"


def test_a_backup_restores_verdicts_files_and_reports(workspace, desk, tmp_path):
    run = desk.run("bench")
    desk.judge(finding := desk.findings("bench")[0], "confirmed", note="触点氧化")
    backup, new = str(tmp_path / "backup.zip"), str(tmp_path / "new")
    assert main(["backup", "--data", str(workspace.folder), "--out", backup]) == 0
    assert main(["backup", "--data", new, "--out", backup]) == 2
    assert main(["restore", __file__, "--data", new]) == 2
    assert main(["restore", backup, "--data", new]) == 0
    assert main(["restore", backup, "--data", str(workspace.folder)]) == 2
    with open_workspace(new) as restored:
        copy = Desk(client_of(restored))
        for path in (f"/findings/{finding['id']}", f"/runs/{run['id']}", "/files"):
            assert copy.get(path) == desk.get(path)
        assert copy.again(run)["state"] == "done"
        assert copy.get(f"/findings/{finding['id']}")["change"] == "still"
