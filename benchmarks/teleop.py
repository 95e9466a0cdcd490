"""Teleoperation in simulation: python -m benchmarks.teleop"""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.signal import butter, lfilter

from benchmarks.processes import row
from parol6_core.guard import Guard, GuardedArm
from parol6_tasks.teleop.assistance import Assistance
from parol6_tasks.teleop.leader import Hand, Workspace
from parol6_tasks.teleop.path_leader import PathLeader
from parol6_tasks.teleop.pilot import Pilot
from parol6_tasks.teleop.running import RATE_HZ, run
from parol6_tasks.teleop.simulation import SimulatedRig
from parol6_tasks.teleop.spotting import Spotter

DELAY_S, GAIN_PER_S, TOP_SPEED_M_S = 0.25, 2.0, 0.25
TREMOR_M, TREMOR_HZ, DRIFT_M = 0.002, (4, 10), 0.003
"""Each RMS on one axis; the drift is that of one second."""
WITHIN_M, DWELL_S, GIVE_UP_S = 0.005, 0.5, 20.0
HOVER_M = 0.09


class Scripted:
    """A leader whose hand is a function of time."""

    def __init__(self, hand: Callable[[float], Hand | None], **workspace) -> None:
        self.read, self.workspace = hand, Workspace(**workspace)


class Instant:
    """An arm that is at once where it is told."""

    def __init__(self, q) -> None:
        self.q, self.stops = q, 0

    def joints(self):
        return self.q

    def follow(self, q) -> bool:
        self.q = q
        return True

    def grip(self, opening: float) -> float:
        return opening

    def stop(self) -> None:
        self.stops += 1


def pilot_for(rig: SimulatedRig, leader, arm=None, assistance=None, **options) -> Pilot:
    sim = rig.bench.sim
    guarded = GuardedArm(arm or rig, Guard(sim.body, sim.cell, rig.calibration))
    return Pilot(guarded, leader, 0.7 * sim.body.description.speeds, assistance, **options)


def slow_path(seconds: float, z: float):
    """A figure of eight at up to 40 mm/s."""
    t = np.arange(0, seconds, 0.05)
    return np.column_stack(
        [t, 0.25 + 0.05 * np.cos(0.4 * t), 0.08 * np.sin(0.4 * t), z + 0.03 * np.sin(0.8 * t)]
    )


def path_errors_mm(seed: int, rows) -> np.ndarray:
    """Of PyBullet's own TCP, hidden faults and all."""
    rig, errors = SimulatedRig(seed, 0), []
    leader = PathLeader(rows, lambda: pilot.state().T_base_tcp[:3, 3])
    pilot = pilot_for(rig, leader)
    # The calibration's base turns with J1's offset, as the camera's pose does.
    folded = rig.bench.sim.faults.offsets * np.eye(6)[0]

    def watch(state, photo) -> None:
        if leader.time is not None:
            wanted = [np.interp(leader.time, rows[:, 0], axis) for axis in rows[:, 1:].T]
            true = rig.bench.sim.chain.forward(rig.bench.physics.q - folded, "tcp")[:3, 3]
            errors.append(1000 * np.linalg.norm(true - wanted))

    run(pilot, None, [watch], rig.advance, real_time=False)
    return np.array(errors)


def step_times_ms(rows) -> np.ndarray:
    """From reading the leader to the checked command, with the assistance on."""
    rig, assistance = SimulatedRig(0, 0), Assistance()
    assistance.see(np.array([(0.25, 0.05, 0.02), (0.2, -0.04, 0.02), (0.3, 0, 0.02)]))
    leader = PathLeader(rows, lambda: pilot.state().T_base_tcp[:3, 3])
    pilot, times = pilot_for(rig, leader, Instant(rig.joints()), assistance), []
    while True:
        started = time.perf_counter()
        if not pilot.tick(len(times) / RATE_HZ):
            return 1000 * np.array(times[-round(rows[-1, 0] * RATE_HZ) :])
        times.append(time.perf_counter() - started)


def settling_s(seed: int) -> list[float]:
    """Without and with assistance, for one scene and one operator's noise."""
    rig, rng = SimulatedRig(seed, 1), np.random.default_rng(seed)
    goal = rig.bench.physics.pose_of(next(iter(rig.bench.items)))[:3, 3]
    turn = -rig.bench.sim.faults.offsets[0]
    goal = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ goal[:2]
    steps = round(GIVE_UP_S * RATE_HZ)
    tremor = lfilter(
        *butter(2, TREMOR_HZ, "bandpass", fs=RATE_HZ), rng.normal(size=(steps, 2)), axis=0
    )
    noise = TREMOR_M * tremor / tremor.std() + np.cumsum(
        rng.normal(0, DRIFT_M / RATE_HZ**0.5, (steps, 2)), axis=0
    )
    start, times = goal + 0.12 * np.array([0, rng.choice([-1, 1])]), []
    for assistance in (None, Assistance()):
        hand = np.append(start, HOVER_M)
        leader = Scripted(lambda now, hand=hand: Hand(hand.copy(), True), smoothing_s=0.05)
        pilot = pilot_for(rig, leader, Instant(rig.joints()), assistance)
        if assistance:
            spotter = Spotter(pilot.arm.guard, rig.calibration)
            assistance.see(*spotter.objects(rig.grab(), rig.joints(), assistance.objects))
        for tick in range(-2 * RATE_HZ, 0):
            pilot.tick(2 + tick / RATE_HZ)
        seen, meant, since = deque([goal - start] * round(DELAY_S * RATE_HZ)), start.copy(), 0
        for tick in range(steps):
            speed = GAIN_PER_S * seen.popleft()
            meant += speed / max(1, np.linalg.norm(speed) / TOP_SPEED_M_S) / RATE_HZ
            hand[:2] = meant + noise[tick]
            pilot.tick(2 + tick / RATE_HZ)
            seen.append(goal - pilot.state().T_base_tcp[:2, 3])
            since = since if np.linalg.norm(seen[-1]) < WITHIN_M else tick
            if tick - since >= DWELL_S * RATE_HZ:
                break
        times.append(since / RATE_HZ)
    return times


def main() -> None:
    cases = {"tool down": 0.1, "tool tilted at J5's limit": 0.3, "beyond reach": 0.6}
    for name, z in cases.items():
        times = step_times_ms(slow_path(16, z))
        row(
            f"A step, {name}: median, 99%",
            "{:.2f}, {:.2f} ms".format(*np.percentile(times, [50, 99])),
        )
    errors = np.concatenate(
        [path_errors_mm(seed, slow_path(16, z)) for seed in range(4) for z in (0.1, 0.3)]
    )
    row("A slow path: median and worst error", f"{np.median(errors):.2f}, {errors.max():.2f} mm")
    alone, helped = np.transpose([settling_s(seed) for seed in range(100)])
    for name, average in (("median", np.median), ("mean", np.mean)):
        ratio = average(helped) / average(alone)
        row(
            f"Settling on an object, {name}: alone, assisted",
            f"{average(alone):.2f}, {average(helped):.2f} s, {ratio:.2f}x",
        )


if __name__ == "__main__":
    main()
