"""A judgement as tables, charts and sentences."""
