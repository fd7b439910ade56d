"""Gather meterlens and all that it needs as wheels, to install on a machine with no network.

    python -m uv run python scripts/gather_wheels.py [--platform windows] [--python 3.12]

Versions come from `uv.lock`. Carry the folder over, and install with:

    py -m pip install --no-index --find-links wheels "meterlens[compat]"
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT = Path(__file__).parents[1]
GLIBC = [f"manylinux_2_{minor}_x86_64" for minor in range(34, 16, -1)]
# For each platform: uv's name for it, and the wheel tags that pip may take.
PLATFORMS = {
    "windows": ("x86_64-pc-windows-msvc", ["win_amd64"]),
    "linux": ("x86_64-manylinux_2_34", [*GLIBC, "manylinux2014_x86_64"]),
}
EXTRAS = ("compat", "oracle", "postgresql")


def uv(*arguments):
    command = [os.environ.get("UV", "uv"), "--quiet", *map(str, arguments)]
    subprocess.run(command, cwd=PROJECT, check=True)


def gather(folder, platform, python):
    target, tags = PLATFORMS[platform]
    uv("build", "--wheel", "--out-dir", folder)
    with TemporaryDirectory() as scratch:
        locked, needed = Path(scratch, "locked.txt"), Path(scratch, "needed.txt")
        extras = [f"--extra={name}" for name in EXTRAS]
        uv(
            "export",
            "--locked",
            "--no-dev",
            "--no-emit-project",
            "--no-hashes",
            *extras,
            "-o",
            locked,
        )
        # pip would judge markers such as sys_platform by this machine, not by the target.
        uv(
            "pip",
            "compile",
            locked,
            f"--python-platform={target}",
            f"--python-version={python}",
            "-o",
            needed,
        )
        uv(
            *("tool", "run", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"),
            *(f"--platform={tag}" for tag in tags),
            *(f"--python-version={python}", "--requirement", needed, "--dest", folder),
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--platform", choices=PLATFORMS, default="windows")
    parser.add_argument(
        "--python", default="{}.{}".format(*sys.version_info), help="the target's version"
    )
    parser.add_argument("--out", type=Path, default=Path("wheels"))
    arguments = parser.parse_args()
    gather(arguments.out.resolve(), arguments.platform, arguments.python)
    print(f"{len(list(arguments.out.glob('*.whl')))} wheels in {arguments.out}")


if __name__ == "__main__":
    main()
