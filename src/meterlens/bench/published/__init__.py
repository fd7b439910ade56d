"""The method of Zhuang Gewei et al. (Shanghai), and the detectors that it was compared with."""
