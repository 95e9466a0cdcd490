"""The simulated PAROL6, and datasets made from it."""

from parol6_sim.generation import generate

__all__ = ["generate"]
