"""The joint angles of each sample."""

from collections.abc import Sequence

import numpy as np

from parol6_capture.writer import DECIMALS
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.errors import Refusal
from parol6_core.poses import Array

_MAX_DRAWS = 20_000


def stream(seed: int, sample: int, purpose: int = 0) -> np.random.Philox:
    """A sample's own stretch of a counter-based stream, whatever was drawn before."""
    return np.random.Philox(counter=[0, 0, 0, sample], key=np.array([seed, purpose], np.uint64))


def uniform(bits: np.random.Philox, count: int) -> Array:
    """In 0..1. NumPy keeps a bit generator's raw output the same in every version."""
    return (np.asarray(bits.random_raw(count)) >> np.uint64(11)) * 2.0**-53


class PoseSampler:
    """Uniform inside `limits` (6, 2) and, given a checker, drawn again until free."""

    def __init__(self, seed: int, limits: Array, checker: CollisionChecker | None) -> None:
        self._seed, self._checker = seed, checker
        self._lower, self._span = limits[:, 0], limits[:, 1] - limits[:, 0]

    def joints(self, samples: Sequence[int]) -> Array:
        """Angles (N, 6), rounded as the table stores them."""
        return np.array([self._draw(sample) for sample in samples]).reshape(-1, 6)

    def _draw(self, sample: int) -> Array:
        bits = stream(self._seed, sample)
        for _ in range(_MAX_DRAWS):
            q = (self._lower + self._span * uniform(bits, 6)).round(DECIMALS)
            contact = self._checker and self._checker.contact(q)
            if not contact:
                return q
        raise Refusal(
            f"No free pose in {_MAX_DRAWS:,} draws; in the last, {' touches '.join(contact or ())}."
            " Widen the joint limits, check the geometry, or set reject_collisions: false."
        )
