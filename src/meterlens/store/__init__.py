"""Runs, findings and verdicts, kept in SQLite or PostgreSQL."""
