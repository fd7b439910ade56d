"""Answers for a utility's metering centre, from the exports it already has."""

__version__ = "0.1.0"
