"""The method of Ma Zhoujun et al. and the comparisons of their paper."""
