"""The command line."""

from meterlens.cli.app import main

__all__ = ["main"]
