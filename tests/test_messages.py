import re
from pathlib import Path
from string import Formatter

import pytest

import meterlens
from meterlens.catalog import ANALYSES
from meterlens.core.language import LANGUAGES, catalogue, label, system_language

SOURCE = Path(meterlens.__file__).parent
PACKAGES = sorted(path.parent.name for path in SOURCE.glob("*/messages.toml"))


def fields_of(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("package", PACKAGES)
def test_both_languages_say_the_same_things(package):
    for key, wordings in catalogue(package).items():
        assert set(wordings) == set(LANGUAGES), key
        assert fields_of(wordings["en"]) == fields_of(wordings["zh"]), key


def test_every_message_that_the_code_names_exists():
    named = {
        key
        for path in SOURCE.rglob("*.py")
        for key in re.findall(r'Message\(\s*"([\w.-]+)"', path.read_text(encoding="utf-8"))
    }
    assert len(named) > 100
    assert {key for key in named if key not in catalogue(key.partition(".")[0])} == set()


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=list(ANALYSES))
def test_every_command_method_and_option_is_explained(analysis):
    names = [
        *(f"command.{analysis.name}.{part}" for part in ("title", "question")),
        *(f"method.{method}" for method in analysis.methods),
        *(f"option.{option.name}" for option in analysis.options),
    ]
    assert [name for name in names if not label(analysis.package, name, "zh", "")] == []


@pytest.mark.parametrize(("name", "lang"), [("zh_CN.GB18030", "zh"), ("de_DE.UTF-8", "en")])
def test_the_systems_language_is_the_default(monkeypatch, name, lang):
    monkeypatch.setenv("LC_ALL", name)
    assert system_language() == lang
