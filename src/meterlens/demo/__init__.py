"""The demo: a simulated utility, all five analyses of it, and the truth beside the results."""
