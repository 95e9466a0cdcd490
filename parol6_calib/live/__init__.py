"""Calibration with an arm and a camera at hand: guided, by keyboard, or through services."""
