"""What every layer shares: the canonical data, findings, messages and descriptions."""
