"""Columns of cells as people spell them, turned into text, numbers and times."""
