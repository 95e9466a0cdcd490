"""The joint angles of each sample."""

from collections.abc import Sequence

import numpy as np

from parol6_capture.writer import DECIMALS
from parol6_core.arm.collisions import CollisionChecker
from parol6_core.errors import Refusal
from parol6_core.poses import Array

_MAX_DRAWS = 20_000


class PoseSampler:
    """Uniform inside `limits` (6, 2) and, given a checker, drawn again until free.

    Each sample has its own stretch of a counter-based stream, so it depends on nothing but the
    seed and its number. NumPy keeps a bit generator's raw output the same in every version.
    """

    def __init__(self, seed: int, limits: Array, checker: CollisionChecker | None) -> None:
        self._key, self._checker = np.array([seed, 0], np.uint64), checker
        self._lower, self._span = limits[:, 0], limits[:, 1] - limits[:, 0]

    def joints(self, samples: Sequence[int]) -> Array:
        """Angles (N, 6), rounded as the table stores them."""
        return np.array([self._draw(sample) for sample in samples]).reshape(-1, 6)

    def _draw(self, sample: int) -> Array:
        stream = np.random.Philox(counter=[0, 0, 0, sample], key=self._key)
        for _ in range(_MAX_DRAWS):
            uniform = (np.asarray(stream.random_raw(6)) >> np.uint64(11)) * 2.0**-53
            q = (self._lower + self._span * uniform).round(DECIMALS)
            contact = self._checker and self._checker.contact(q)
            if not contact:
                return q
        raise Refusal(
            f"No free pose in {_MAX_DRAWS:,} draws; in the last, {' touches '.join(contact or ())}."
            " Widen the joint limits, check the geometry, or set reject_collisions: false."
        )
