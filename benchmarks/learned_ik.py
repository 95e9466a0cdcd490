"""Accuracy and CPU time of learned inverse kinematics: python -m benchmarks.learned_ik [SEED]"""

import sys
import time

import numpy as np

from parol6_core.files import packaged
from parol6_tasks.teleop.chain import Chain
from parol6_tasks.teleop.exoskeleton import load_exoskeleton
from parol6_tasks.teleop.ik_figures import measure, unseen_targets
from parol6_tasks.teleop.ik_network import thinned_positions
from parol6_tasks.teleop.learned_ik import LearnedIK

TARGETS, TIMED = 20_000, 1000


def chains() -> dict[str, Chain]:
    limited = [
        link if link.fixed else link.model_copy(update={"limits_deg": (-90, 90)})
        for link in load_exoskeleton().links
    ]
    return {
        "Zortrax": Chain.load(packaged("config/zortrax.yaml")),
        "Exoskeleton, joints within 90°": Chain(limited),
    }


def milliseconds_each(solver: LearnedIK, targets: np.ndarray) -> float:
    start = time.process_time()
    for target in targets:
        solver.solve_many([target])
    return 1000 * (time.process_time() - start) / len(targets)


def main(seed: int = 0) -> None:
    for name, chain in chains().items():
        start = time.process_time()
        solver = LearnedIK.train(chain, seed=seed)
        print(f"{name}: trained in {time.process_time() - start:.1f} s")
        of_poses = unseen_targets(chain, TARGETS)
        even = thinned_positions(chain, 200_000, np.random.default_rng(seed + 1))
        for kind, targets in {"of random poses": of_poses, "spread evenly": even}.items():
            figures = measure(solver, targets)
            print(
                f"  {figures.targets:,} targets {kind}: network {figures.near:.2%} within 10 mm, "
                f"median {1000 * figures.median_m:.2f} mm; "
                f"Newton {figures.reached:.3%} within 0.1 mm"
            )
        start = time.process_time()
        solver.solve_many(of_poses)
        batched = 1000 * (time.process_time() - start) / TARGETS
        print(
            f"  a solve {milliseconds_each(solver, of_poses[:TIMED]):.2f} ms, in a batch "
            f"{batched:.3f} ms, out of reach {milliseconds_each(solver, of_poses[:50] + 2):.1f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
