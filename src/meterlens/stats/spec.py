"""The options of every analysis that learns from the columns of a record."""

from meterlens.core.spec import Option

COLUMN_OPTIONS = (Option("ignore", str), Option("use", str))
