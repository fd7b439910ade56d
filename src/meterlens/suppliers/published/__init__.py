"""The method of He Ao et al.: K-means patterns, and tiers by the share of errors in a band."""
