"""The options of every analysis that gives legal verdicts."""

from pathlib import Path

from meterlens.core.spec import Option

VERDICT_OPTIONS = (Option("accuracy_class", str, advanced=False), Option("limits", Path))
