"""The fusion of classifiers of Chen Ye et al., with its errata applied."""
