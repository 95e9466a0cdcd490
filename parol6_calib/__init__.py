"""Calibration of cameras, hand-eye transforms, joint zeros and the TCP."""
