"""A run in a few plain lines."""

from meterlens.core.language import say
from meterlens.core.run import Run
from meterlens.report.wording import paragraph, word


def summary(run: Run) -> str:
    lang = run.lang
    lines = [paragraph(run.findings.answer, lang)]
    lines += [f"  {n}. {say(action, lang)}" for n, action in enumerate(run.findings.actions, 1)]
    if count := sum(entry.count for entry in run.left_out):
        lines.append(word("left_out_count", lang, count=count))
    # Users' text must not reach the terminal as control codes.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
