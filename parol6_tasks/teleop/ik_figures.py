"""How well a learned solver does on targets that it has not seen."""

from dataclasses import dataclass

import numpy as np

from parol6_core.poses import Array
from parol6_tasks.teleop.chain import Chain
from parol6_tasks.teleop.learned_ik import LearnedIK

NEAR_M = 0.01


@dataclass(frozen=True)
class Figures:
    targets: int
    near: float
    """The share that the network alone puts within NEAR_M on every axis."""
    median_m: float
    """The network's own distance from the target."""
    reached: float
    """The share within the solver's tolerance after the Newton steps."""


def unseen_targets(chain: Chain, count: int) -> Array:
    """The tips of random poses, from a stream of numbers that no training seed gives."""
    rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(1,)))
    return chain.position(rng.uniform(*chain.ranges(), (count, chain.joints)))


def measure(solver: LearnedIK, targets: Array) -> Figures:
    error = solver.chain.position(solver.guess(targets)) - targets
    return Figures(
        len(targets),
        float(np.mean(np.abs(error).max(axis=1) <= NEAR_M)),
        float(np.median(np.linalg.norm(error, axis=1))),
        float(np.mean(solver.solve_many(targets).reached)),
    )
