"""Hand-eye calibration, with the lens, the target's scale and the joint zeros."""

from parol6_calib.hand_eye.solution import Solution, solve

__all__ = ["Solution", "solve"]
