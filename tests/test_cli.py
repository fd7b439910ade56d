import os
import subprocess
import sys

import polars as pl
import pytest

import meterlens
from meterlens.catalog import ANALYSES
from meterlens.cli import main
from tests.tables import exports


def command(*arguments, **environment):
    line = [sys.executable, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, env=os.environ | environment, check=False)


@pytest.fixture
def errors(tmp_path):
    exports.errors(180).write_csv(tmp_path / "errors.csv")
    return tmp_path / "errors.csv"


def test_help_loads_nothing_heavy():
    done = command("-X", "importtime", "-m", "meterlens", "--help")
    assert b"topology" in done.stdout
    assert [name for name in (b"numpy", b"polars", b"sqlalchemy") if name in done.stderr] == []


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("name", [*ANALYSES, "demo", "inspect", "serve"])
def test_every_command_has_help(capsys, name, lang):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split("_"), "--lang", lang, "--help"])
    assert {"en": "Language", "zh": "语言"}[lang] in capsys.readouterr().out


def test_chinese_on_a_console_that_lacks_it(errors, tmp_path):
    arguments = ("suppliers", errors, "--out", tmp_path / "结果", "--lang", "zh")
    done = command("-m", "meterlens", *arguments, PYTHONIOENCODING="cp1252", PYTHONUTF8="0")
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"report.html" in done.stdout


def test_bad_input_exits_2_with_its_cause_and_leaves_results_whole(errors, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["suppliers", str(errors), "--out", str(out)]) == 0
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    pl.read_csv(errors, infer_schema=False).drop("error").write_csv(errors)
    assert main(["suppliers", str(errors), "--out", str(out), "--lang", "zh"]) == 2
    assert "errors.csv：缺少“误差（%）”列（error）" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before


def test_bad_settings_are_all_named(tmp_path, capsys):
    arguments = ["--ledger", "x", "--out", str(tmp_path), "--seed", "-1", "--windows", "many"]
    assert main(["topology", *arguments]) == 2
    said = capsys.readouterr().err
    assert [word for word in ("--energy", "seed", "windows") if word not in said] == []


def test_a_header_can_be_named_on_the_command_line(errors, capsys):
    errors.write_text(errors.read_text("utf-8").replace("meter_id", "表的号码"), "utf-8")
    assert main(["inspect", str(errors)]) == 2
    assert main(["inspect", str(errors), "--column", "表的号码=meter_id"]) == 0
    said = capsys.readouterr().out
    assert "表的号码 -> meter_id" in said
    assert "Rows: 720. Meters: 180." in said
    assert "Can feed: bench, suppliers" in said


def test_the_library_gives_what_the_command_does(errors, tmp_path):
    assert main(["suppliers", str(errors), "--out", str(tmp_path / "a"), "--pass-rate", "0.9"]) == 0
    result = meterlens.rate_suppliers(exports.errors(180), pass_rate=0.9)
    assert result.save(tmp_path / "b").is_file()
    for name in result.tables:
        assert (tmp_path / f"a/{name}.csv").read_bytes() == (
            tmp_path / f"b/{name}.csv"
        ).read_bytes()
    assert result.suppliers["meters"].to_list() == [60, 60, 60]
    assert "威胜" in result._repr_html_()
    with pytest.raises(TypeError, match="pass_rat"):
        meterlens.rate_suppliers(errors, pass_rat=0.9)
