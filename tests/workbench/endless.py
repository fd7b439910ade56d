"""Stand-ins for an analysis, for a spawned process to import."""

import os
import subprocess
import sys

from meterlens.store import runs


def spin(workspace, run_id):
    """Work for ever, with a worker process of its own."""
    runs.start(workspace.store, run_id)
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    runs.report_progress(
        workspace.store, run_id, {"step": f"{os.getpid()} {helper.pid}", "share": 0}
    )
    helper.wait()


def crash(workspace, number):
    os._exit(1)
