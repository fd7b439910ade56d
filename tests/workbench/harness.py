"""A workbench to test against, in this process or as a real server, and small exports for it."""

import io
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache

import httpx2
import polars as pl
from starlette.testclient import TestClient

from meterlens.simulate import bench, topology
from meterlens.store import runs, uploads
from meterlens.workbench import tasks
from meterlens.workbench.app import create_app

PATIENCE_SECONDS = 120


@cache
def exports(analysis):
    if analysis == "bench":
        return bench.simulate(1, units=2, positions=12, runs=30, faulty=0.2, drifting=0).inputs
    sizes = {"areas": (25, 30, 35), "days": 10, "neighbours": 3, "blocks": 0, "recuts": 0}
    return topology.simulate(1, **sizes).inputs


def as_csv(table):
    return table.write_csv().encode() if isinstance(table, pl.DataFrame) else table


def eventually(check):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := check()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


class Desk:
    """The API as a script would use it."""

    def __init__(self, client):
        self.client = client

    def call(self, method, path, status=None, **keywords):
        response = self.client.request(method, f"/api{path}", **keywords)
        assert response.status_code == status if status else response.is_success, response.text
        return response.json()

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def page(self, path):
        response = self.client.get(path)
        assert response.status_code == 200, response.text
        return response.text

    def upload(self, name, table):
        answer = self.call("POST", "/files", files={"files": (name, io.BytesIO(as_csv(table)))})
        return answer["files"][0]["id"]

    def order(self, analysis, inputs=None, **order):
        inputs = exports(analysis) if inputs is None else inputs
        files = {name: [self.upload(f"{name}.csv", table)] for name, table in inputs.items()}
        return self.call("POST", "/runs", json={"analysis": analysis, "files": files, **order})[
            "id"
        ]

    def ended(self, number):
        eventually(lambda: self.get(f"/runs/{number}")["finished_at"])
        return self.get(f"/runs/{number}")

    def run(self, analysis, inputs=None, **order):
        run = self.ended(self.order(analysis, inputs, **order))
        assert run["state"] == "done", run["outcome"]
        return run

    def again(self, run):
        return self.ended(self.call("POST", f"/runs/{run['id']}/again")["id"])

    def findings(self, queue, **params):
        return self.get(f"/queues/{queue}/findings", **params)["rows"]

    def judge(self, finding, verdict, status=None, **given):
        given = {"verdict": verdict, "name": "王工", **given}
        return self.call("POST", f"/findings/{finding['id']}/verdicts", status, json=given)


class _AtOnce:
    def __init__(self, wake):
        self.wake = wake


class InlineJobs:
    """Does the background tasks on the spot, which spares most tests the start of a process."""

    demo = "idle"

    def __init__(self, workspace):
        self.workspace = workspace
        self.files = _AtOnce(self._read)
        self.analyses = _AtOnce(self._run)

    def load_demo(self):
        tasks.load_demo(self.workspace, 0)
        self._read()

    def _read(self):
        if upload := uploads.next_unread(self.workspace.store):
            tasks.read_uploads(self.workspace, upload.id)

    def _run(self):
        for run in runs.unfinished(self.workspace.store):
            tasks.run_analysis(self.workspace, run.id)


def client_of(workspace, upload_megabytes=50, hosts=()):
    app = create_app(workspace, upload_megabytes, hosts)
    app.state.jobs = InlineJobs(workspace)
    return TestClient(app, "http://127.0.0.1:8596", headers={"Accept-Language": "en"})


@contextmanager
def serving(data, url=None):
    """Run `meterlens serve` on a free port. Yield its process and a desk at it."""
    command = [sys.executable, "-m", "meterlens", "serve", "--port", "0", "--data", str(data)]
    with subprocess.Popen(command + ["--store", url] * bool(url), stdout=subprocess.PIPE) as server:
        try:
            address = re.search(rb"http://[\d.:]+", server.stdout.readline())[0].decode()
            settings = {"timeout": PATIENCE_SECONDS, "trust_env": False}
            with httpx2.Client(
                base_url=address, headers={"Accept-Language": "en"}, **settings
            ) as client:
                yield server, Desk(client)
        finally:
            server.kill()
