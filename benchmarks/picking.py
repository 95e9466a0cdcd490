"""Picking on the bench, with calibrations from guided sessions: python -m benchmarks.picking"""

import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.processes import row
from benchmarks.sessions import MODES
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_sim.cell import SimCell
from parol6_sim.cell.bench import Bench
from parol6_tasks.pick.demonstration import simulated_calibration
from parol6_tasks.pick.picker import Picker

FIRST_SEED, CELLS, SCENES_EACH = 1000, 10, 10
"""Seeds under 1000 were used for tuning."""
CLUTTER = 5


def picker_for(bench: Bench, result, method: str) -> Picker:
    return Picker(
        GuardedArm(bench, Guard(bench.sim.body, bench.sim.cell, result)), bench, result, method
    )


def clear_table(bench: Bench, picker: Picker, attempts: int) -> Counter:
    """An object counts once it lies in the bin, whatever the picker believes."""
    tally = Counter(objects=len(bench.items))
    try:
        while tally["attempts"] < attempts and len(bench.placed()) < len(bench.items):
            plan = picker.plan(picker.look())
            tally["attempts"] += 1
            picker.run(plan)
    except Refusal as refusal:
        tally[f"ended: {refusal}"[:90]] += 1
    return tally + Counter(picked=len(bench.placed()), collisions=len(bench.contacts))


def one_cell(case: tuple[str, int]) -> dict[tuple[str, int], Counter]:
    mode, seed = case
    result, tallies = simulated_calibration(mode, seed), {}
    # The uncalibrated arm is told that it may go near the table, which the product would refuse.
    drawn = SimCell(mode, seed).as_drawn().model_copy(update={"joint_offsets_sigma_rad": [0.0] * 6})
    setups = [(name, count) for name in ("cloud", "geometric") for count in (1, CLUTTER)]
    for (name, count), number in product([*setups, ("uncalibrated", 1)], range(SCENES_EACH)):
        bench = Bench(mode, seed)
        bench.scatter(100 * seed + 50 * MODES.index(mode) + number, count)
        picker = picker_for(
            bench, *((drawn, "cloud") if name == "uncalibrated" else (result, name))
        )
        if name == "uncalibrated":
            picker.table_tolerance_m = np.inf
        tally = clear_table(bench, picker, 1 if count == 1 else count + 2)
        tallies[name, count] = tallies.get((name, count), Counter()) + tally
    return tallies


def speed() -> None:
    bench, times = Bench("eye_to_hand"), []
    bench.sim.lens = Camera(640, 480, 615.0, 615.0, 319.5, 239.5, bench.sim.lens.d)
    picker, grab = picker_for(bench, bench.sim.truth(), "geometric"), bench.grab
    for scene in range(100 * FIRST_SEED, 100 * FIRST_SEED + 31):
        bench.scatter(scene, CLUTTER)
        photo = grab()
        bench.grab = lambda photo=photo: photo
        stamps = [time.perf_counter()]
        survey = picker.look().survey
        for method in ("geometric", "cloud"):
            with suppress(Refusal):
                replace(survey, method=method).grasps()
            stamps.append(time.perf_counter())
        times.append(np.diff(stamps))
    for name, values in zip(
        ("Detection and geometric grasps", "Point-cloud grasps"),
        1000 * np.array(times[1:]).T,
        strict=True,
    ):
        row(
            f"{name}, 640 x 480, five objects: median, most",
            f"{np.median(values):.1f}, {values.max():.1f} ms",
        )


def main(first: int = FIRST_SEED, cells: int = CELLS) -> None:
    speed()
    cases = list(product(MODES, range(first, first + cells)))
    with ProcessPoolExecutor(2) as pool:
        runs = list(pool.map(one_cell, cases))
    for key in runs[0]:
        for modes in (MODES, MODES[:1], MODES[1:]):
            tally = sum(
                (run[key] for run, case in zip(runs, cases, strict=True) if case[0] in modes),
                Counter(),
            )
            name = f"{key[0]}, {key[1]} a scene" if len(modes) > 1 else f"  {modes[0]}"
            counts = (
                f"{tally['picked']} of {tally['objects']}, {tally['picked'] / tally['objects']:.1%}"
            )
            row(name, f"{counts}; {tally['attempts']} attempts, {tally['collisions']} collisions")
            for reason, count in tally.items() if len(modes) == 1 else ():
                if reason.startswith("ended"):
                    print(f"      {count} {reason}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
