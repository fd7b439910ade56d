"""One run of an analysis: check the settings, read the inputs, analyse."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from meterlens import __version__
from meterlens.core.context import Context, Progress, silent
from meterlens.core.language import LANGUAGES, system_language
from meterlens.core.message import Message
from meterlens.core.period import period
from meterlens.core.problems import InputError
from meterlens.core.run import Run
from meterlens.core.spec import Analysis, Option
from meterlens.tables.load import load
from meterlens.tables.log import Log
from meterlens.tables.reading import Reading

SEED = Option("seed", int, 0, low=0, high=2**31 - 1)


def run(
    analysis: Analysis,
    inputs: Mapping[str, Any],
    *,
    method: str | None = None,
    seed: int = 0,
    lang: str | None = None,
    options: Mapping[str, Any] | None = None,
    reading: Reading | None = None,
    progress: Progress = silent,
    cluster: str | None = None,
) -> Run:
    """Raise `InputError`, with every problem found, if the settings or inputs cannot be used."""
    lang = _checked(Option("lang", str, system_language(), LANGUAGES), lang)
    reading = reading or Reading()
    try:
        settings = _settings(analysis, inputs, {"method": method, "seed": seed, **(options or {})})
        chosen = {option.name: _content(settings[option.name]) for option in analysis.options}
        context = Context(settings["method"] or "", settings["seed"], chosen, progress, cluster)
        loaded = load(analysis, inputs, reading, progress)
        progress(Message("core.analysing"), None)
        module, _, function = analysis.entry.partition(":")
        findings = getattr(import_module(module), function)(loaded.data, context)
    except InputError as error:
        error.lang = lang
        raise
    shown = {
        name: value.name if isinstance(value, Path) else value for name, value in settings.items()
    }
    shown |= {name: value for name, value in asdict(replace(reading, files={})).items() if value}
    return Run(
        analysis,
        shown,
        findings,
        loaded.sources,
        [*loaded.left_out, *findings.left_out],
        loaded.notes,
        lang,
        __version__,
        period(loaded.data),
    )


def _settings(
    analysis: Analysis, inputs: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    method = Option("method", str, next(iter(analysis.methods), None), analysis.methods)
    options = {option.name: option for option in (method, SEED, *analysis.options)}
    if unknown := given.keys() - options.keys():
        raise TypeError(f"{analysis.name} has no option {', '.join(sorted(unknown))}")
    log, settings = Log(), {}
    log.problems += _missing_inputs(analysis, inputs)
    for name, option in options.items():
        with log.collecting():
            settings[name] = _checked(option, given.get(name))
    if log.problems:
        raise InputError(*log.problems)
    return settings


def _missing_inputs(analysis: Analysis, inputs: Mapping[str, Any]) -> list[Message]:
    given = {
        name
        for name, source in inputs.items()
        if source is not None and not (isinstance(source, list | tuple) and not source)
    }
    command, problems = analysis.name.replace("_", " "), []
    if names := [each.name for each in analysis.inputs if each.required and each.name not in given]:
        problems.append(Message("core.problem.no_input", command=command, names=names))
    if analysis.any_of and given.isdisjoint(analysis.any_of):
        names = [f"--{name}" for name in analysis.any_of]
        problems.append(Message("core.problem.no_input_of", command=command, names=names))
    return problems


def _checked(option: Option, given: Any) -> Any:
    if given is None:
        return option.default
    about = {"name": option.name, "value": given}
    try:
        value = option.type(given)
    except (ValueError, OverflowError):
        raise InputError(Message("core.problem.not_a_number", **about)) from None
    if option.choices and value not in option.choices:
        raise InputError(Message("core.problem.not_a_choice", **about, choices=option.choices))
    if option.type in (int, float):
        low = -float("inf") if option.low is None else option.low
        high = float("inf") if option.high is None else option.high
        if not low <= value <= high:
            raise InputError(Message("core.problem.out_of_range", **about, low=low, high=high))
    return value


def _content(value: Any) -> Any:
    if not isinstance(value, Path):
        return value
    from meterlens.tables.containers.text import read_text

    return read_text(value)
