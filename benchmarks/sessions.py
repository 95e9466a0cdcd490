"""Guided sessions in the simulated cell, on rendered images: python -m benchmarks.sessions"""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

from benchmarks.processes import row
from parol6_calib.detection import detect
from parol6_calib.hand_eye import solve
from parol6_calib.hand_eye.model import at_scale
from parol6_calib.live.approach import travel
from parol6_calib.live.belief import Belief
from parol6_calib.live.guided import FIRST_VIEWS, GuidedSession
from parol6_calib.live.notebook import Album
from parol6_calib.live.planning import next_step
from parol6_calib.live.sighting import grey, sight
from parol6_calib.pose import solve_pose
from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import difference, from_xyz_rpy, pose, transform
from parol6_sim.cell import SimArm, SimCell, SimImager

MODES = ("eye_to_hand", "eye_in_hand")
SEEDS = range(100, 120)
_TIP = np.array([0, 0, 0.105])
_RANDOM_VIEWS = 24


def guided(cell: SimCell, folder, **options) -> tuple[GuidedSession, SimArm]:
    arm, album = SimArm(cell), Album(folder, cell.chain, cell.mode, cell.target)
    guarded = GuardedArm(arm, Guard(cell.body, cell.cell))
    return GuidedSession(guarded, SimImager(cell), album, **options), arm


def camera_error_mm(cell: SimCell, result) -> float:
    return 1000 * float(difference(result.camera.T, cell.truth().camera.T)[0])


def touch_errors_mm(cell: SimCell, results, first_pose) -> list[list[float]]:
    """Lay the board somewhere new, locate its corners in one picture, and send the tool to each.

    The arm comes from the corner before, so the backlash falls either way.
    """
    rng, arm = np.random.default_rng(cell.seed), SimArm(cell)
    centre = from_xyz_rpy(rng.uniform((0.24, -0.02, 0.01), (0.27, 0.02, 0.03)), (np.pi, 0, 0))
    centre = centre @ from_xyz_rpy((0, 0, 0), rng.normal(0, 0.08, 3))
    laid = centre @ pose(np.eye(3), -cell.faults.scale * cell.target.points.mean(axis=0))
    cell.has_board = False
    cell.things.append(cell.board_at(laid))
    arm.move(first_pose if cell.mode == "eye_in_hand" else np.array([-1.2, 0, 0, 0, 0, 0]))
    q, found = arm.joints(), detect(grey(SimImager(cell).grab()), cell.target)
    points = rng.permutation(found.points)
    errors = []
    for result in results:
        seen = solve_pose(found, result.intrinsics.camera).T_camera_target
        located = result.points_to_base(
            transform(at_scale(seen, result.target_scale), points * result.target_scale),
            cell.chain.forward(result.true_joints(q), "tool0"),
        )
        down = from_xyz_rpy((0, 0, 0), (np.pi, 0, np.pi))[:3, :3]
        solutions = inverse_kinematics(cell.chain, pose(down, located - down @ _TIP), "tool0")
        errors.append([])
        for options, true in zip(
            solutions, transform(laid, points * cell.faults.scale), strict=True
        ):
            for angles in options[cell.chain.within_limits(options)][:1]:
                arm.move(angles - result.joint_offsets_rad)
                tip = transform(cell.chain.forward(cell.joints.true, "tool0"), _TIP)
                errors[-1].append(1000 * float(np.linalg.norm(tip - true)))
    return errors


def whole_session(case: tuple[str, int]) -> dict:
    cell = SimCell(*case)
    with tempfile.TemporaryDirectory() as folder:
        session, arm = guided(cell, folder)
        started = time.perf_counter()
        session.run()
        result = solve([session.album.session()])[0].result
        seconds = time.perf_counter() - started
    after, before = touch_errors_mm(cell, [result, cell.as_drawn()], session.album.q[0])
    return {
        "camera": camera_error_mm(cell, result),
        "camera_before": camera_error_mm(cell, cell.as_drawn()),
        "after": after,
        "before": before,
        "poses": len(session.visited) + 1,
        "contacts": len(arm.contacts),
        "seconds": seconds,
    }


def error_curve(case: tuple[str, int, bool]) -> list[float]:
    """The camera's error by the number of views. The random ones do without the small moves."""
    cell, at_random = SimCell(*case[:2]), case[2]
    with tempfile.TemporaryDirectory() as folder:
        session, _ = guided(cell, folder)
        session.feel_the_way()
        album, arm, rng = session.album, session.arm, np.random.default_rng(case[1])
        first = FIRST_VIEWS * at_random
        while len(album) < first + _RANDOM_VIEWS:
            belief = Belief.of(album.session())
            travel(arm, next_step(belief, arm.guard, arm.joints(), album.q, rng, at_random).way)
            album.add(sight(arm, session.imager, cell.target))
        counts = [_RANDOM_VIEWS] if at_random else range(FIRST_VIEWS + 2, _RANDOM_VIEWS + 1)
        sessions = [album.session().only(range(first, first + count)) for count in counts]
        return [camera_error_mm(cell, solve([views])[0].result) for views in sessions]


def main() -> None:
    with ProcessPoolExecutor(2) as pool:
        for mode in MODES:
            runs = list(pool.map(whole_session, product([mode], SEEDS)))
            camera, poses = ([run[key] for run in runs] for key in ("camera", "poses"))
            after, before = (np.concatenate([run[k] for run in runs]) for k in ("after", "before"))
            row(f"{mode}: cameras within 1 mm", f"{np.less(camera, 1).sum()} of {len(runs)}")
            row("  camera, median and worst", f"{np.median(camera):.2f}, {max(camera):.2f} mm")
            row("  uncalibrated", f"{np.median([run['camera_before'] for run in runs]):.1f} mm")
            row(
                "  tool, median and 95%",
                "{:.2f}, {:.2f} mm".format(*np.percentile(after, [50, 95])),
            )
            row("  uncalibrated", "{:.1f}, {:.1f} mm".format(*np.percentile(before, [50, 95])))
            row("  poses, median and most", f"{np.median(poses):.0f}, {max(poses)}")
            row("  collisions", str(sum(run["contacts"] for run in runs)))
            row("  computing", f"{np.median([run['seconds'] for run in runs]):.1f} s a session")
        for mode in MODES:
            planned, (random,) = (
                np.sqrt(np.mean(np.square(list(pool.map(error_curve, cases))), axis=0))
                for cases in (product([mode], SEEDS, [flag]) for flag in (False, True))
            )
            row(f"{mode}: {_RANDOM_VIEWS} random views, RMS", f"{random:.3f} mm")
            row(f"  {FIRST_VIEWS + 2} to {_RANDOM_VIEWS} views by plan", str(planned.round(3)))


if __name__ == "__main__":
    main()
