"""The default method: ratings net of bench effects, with intervals that respect batches."""
