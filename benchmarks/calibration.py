"""Our calibration, with its default settings, beside OpenCV's seven hand-eye methods.

    python -m benchmarks.calibration [DATA]

DATA holds the real sessions abb-charuco, wrist-circles, pose-pairs and pivot. It needs OpenCV 4.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks import cell as cells
from benchmarks.cell import CHAIN, CHARUCO, MODES, TYPICAL, Faults
from benchmarks.processes import row
from parol6_calib.hand_eye import solve
from parol6_calib.pose_table import read_pose_table
from parol6_calib.session import Session, load_session
from parol6_calib.tcp import calibrate_tcp
from parol6_core.errors import Refusal
from parol6_core.poses import change, inverse, pose

PUBLISHED_TIP_MM = (-17.7799, 1.1113, -156.865)
TIP = np.array([0.03, -0.02, 0.1])


def opencv_cameras(session: Session) -> np.ndarray:
    """X (7, 4, 4) by Tsai, Park, Horaud, Andreff, Daniilidis, Shah and Li."""
    B = session.pairs
    if B is None:
        lens = session.camera.K, np.array(session.camera.coefficients)
        found = [cv2.solvePnP(d.points, d.pixels, *lens)[1:] for d in session.detections]
        B = np.array([pose(cv2.Rodrigues(r)[0], t.ravel()) for r, t in found])
    A = session.robot.flanges if session.mode == "eye_in_hand" else inverse(session.robot.flanges)

    def parts(T: np.ndarray) -> tuple[list, list]:
        return list(T[:, :3, :3].copy()), list(T[:, :3, 3:].copy())

    cameras = [cv2.calibrateHandEye(*parts(A), *parts(B), method=method) for method in range(5)]
    worlds = [
        cv2.calibrateRobotWorldHandEye(*parts(B), *parts(inverse(A)), method=m) for m in (0, 1)
    ]
    X = [pose(R, t.ravel()) for R, t in cameras] + [
        inverse(pose(R, t.ravel())) for *_, R, t in worlds
    ]
    return np.array(X)


def trials(faults: Faults, seeds: int, session_of: Callable[[cells.Cell], Session]) -> dict:
    """Over both modes: our results and truths, our camera errors and OpenCV's, in mm."""
    truths = [cells.make_cell(mode, seed, faults) for mode in MODES for seed in range(seeds)]
    sessions = [session_of(truth) for truth in truths]
    results = [solve([session])[0].result for session in sessions]
    X = np.array([truth.X[:3, 3] for truth in truths])
    theirs = np.array([opencv_cameras(session)[:, :3, 3] for session in sessions])
    theirs = np.nan_to_num(1000 * np.linalg.norm(theirs - X[:, None], axis=-1), nan=1e6)
    misses = [
        np.subtract(r.joint_offsets_rad, t.offsets)[1:5]
        for r, t in zip(results, truths, strict=True)
    ]
    return {
        "results": results,
        "truths": truths,
        "ours": 1000 * np.linalg.norm([r.camera.xyz for r in results] - X, axis=1).mean(),
        # OpenCV gets its best method in each mode, chosen afterwards.
        "opencv": theirs.reshape(2, seeds, 7).mean(axis=1).min(axis=1).mean(),
        "offsets": np.degrees(np.sqrt(np.mean(np.square(misses)))),
    }


def rendered(seeds: int) -> None:
    photographer = cells.Photographer(CHARUCO)

    def photographed(truth: cells.Cell) -> Session:
        with tempfile.TemporaryDirectory() as folder:
            return load_session(cells.write_session(truth, Path(folder), photographer))

    far_off = Faults(0.5, j5_deg=12, play_deg=0.05, bad_views=2, scale=0.96)
    for name, faults, count in (
        ("Typical faults", TYPICAL, seeds),
        ("Clean", Faults(), seeds // 2),
        ("J5 12° off, board at 96%", far_off, seeds // 4),
    ):
        t = trials(faults, count, photographed)
        row(
            f"{name}, {2 * count} sessions: camera error, ours, OpenCV's",
            f"{t['ours']:.3f} mm, {t['opencv']:.3f} mm, {t['opencv'] / t['ours']:.1f}x",
        )
        scale = max(abs(result.target_scale - faults.scale) for result in t["results"])
        row(
            "  offsets of J2..J5, RMS; the scale's worst error", f"{t['offsets']:.3f}°, {scale:.3%}"
        )
        causes = {"joint offsets": faults.offsets_deg > 0, "target scale": faults.scale != 1}
        idle = sum(not causes.get(name) for result in t["results"] for name in result.fitted)
        exact = sum(
            r.outliers == truth.bad for r, truth in zip(t["results"], t["truths"], strict=True)
        )
        row(
            "  groups freed without cause; sessions with just the bad views out", f"{idle}; {exact}"
        )


def leave_one_out_px(session: Session) -> float:
    """Each image, outliers too, from its robot pose and a whole new fit to the others."""
    squares = []
    for view, found in enumerate(session.detections):
        result = solve([session.only([v for v in range(len(session.rows)) if v != view])])[0].result
        A = session.robot.flanges[view]
        T = (
            inverse(result.camera.T)
            @ (A if session.mode == "eye_to_hand" else inverse(A))
            @ result.target.T
        )
        pixels = cells.project(found.points * result.target_scale, T, result.intrinsics.camera)
        squares.append(((pixels - found.pixels) ** 2).sum(axis=1).mean())
    return float(np.sqrt(np.mean(squares)))


def held_out_spreads_mm(session: Session) -> tuple[float, float]:
    """Ours and OpenCV's best: how far each pair puts the target from where the others do."""
    misses = []
    for view in range(len(session.rows)):
        others = [v for v in range(len(session.rows)) if v != view]
        result = solve([session.only(others)])[0].result
        cameras = np.concatenate([result.camera.T[None], opencv_cameras(session.only(others))])
        scales = np.array([result.target_scale, *[1] * 7])[:, None, None]
        seen = np.concatenate(
            [scales * session.pairs[:, :3, 3], np.ones((8, len(session.rows), 1))], -1
        )
        places = (session.robot.flanges @ cameras[:, None] @ seen[..., None])[..., :3, 0]
        misses.append(np.linalg.norm(places[:, view] - places[:, others].mean(axis=1), axis=1))
    spreads = 1000 * np.sqrt(np.mean(np.square(misses), axis=0))
    return spreads[0], np.nanmin(spreads[1:])


def pivot_error_mm(table: Path) -> float:
    tip = calibrate_tcp(read_pose_table(table, CHAIN).robot).result.tcp.xyz
    return float(np.linalg.norm(1000 * np.array(tip) - PUBLISHED_TIP_MM))


def real(data: Path) -> None:
    for name in ("abb-charuco", "wrist-circles"):
        session = load_session(data / name)
        result = solve([session])[0].result
        text = (
            f"{leave_one_out_px(session):.2f} px, {result.held_out.rms_px:.2f} px, "
            f"{result.target_scale:.4f}"
        )
        row(f"{name}: leave-one-out, as reported, scale", text)
    spreads = held_out_spreads_mm(load_session(data / "pose-pairs"))
    row("pose-pairs: held-out spread, ours, OpenCV's", "{:.2f} mm, {:.2f} mm".format(*spreads))
    for name in ("clean", "outliers"):
        row(
            f"pivot/{name}.csv: from the published tip",
            f"{pivot_error_mm(data / f'pivot/{name}.csv'):.3f} mm",
        )


def hand_eye_coverage(count: int) -> np.ndarray:
    """The share of 95% intervals that hold the truth: camera position, rotation, joint offsets."""
    scores = []
    for seed in range(count):
        truth = cells.make_cell(MODES[seed % 2], 1000 + seed, TYPICAL)
        r = solve([cells.corner_session(truth, seed=seed)])[0].result
        errors = [*change(truth.X, r.camera.T), *(r.joint_offsets_rad - truth.offsets)[1:5]]
        scores.append(
            np.divide(
                errors, [*r.camera.sigma_m, *r.camera.sigma_rad, *r.joint_offsets_sigma_rad[1:5]]
            )
        )
    return np.array([part.mean() for part in np.split(np.abs(scores) < 1.96, [3, 6], axis=1)])


def tcp_coverage(count: int, offsets_deg: float = 0.5) -> tuple[float, int]:
    """The same for the tip, from 12 touches with no calibration; and the trials refused."""
    scores = []
    for seed in range(count):
        try:
            tip = calibrate_tcp(cells.make_touches(seed, 12, offsets_deg, TIP)[0]).result.tcp
        except Refusal:
            continue
        scores.append((tip.xyz - TIP) / tip.sigma_m)
    return float((np.abs(scores) < 1.96).mean()), count - len(scores)


def statistics() -> None:
    row(
        "95% intervals, 200 trials: camera position, rotation, offsets",
        "{:.1%}, {:.1%}, {:.1%}".format(*hand_eye_coverage(200)),
    )
    row("95% intervals, 200 trials: TCP; refused", "{:.1%}; {}".format(*tcp_coverage(200)))
    for views in (20, 200):
        sessions = [
            cells.corner_session(cells.make_cell(mode, 7, TYPICAL, views)) for mode in MODES
        ]
        started = time.perf_counter()
        for session in sessions:
            solve([session])
        row(
            f"{views} views with validation, after detection",
            f"{(time.perf_counter() - started) / 2:.2f} s",
        )


if __name__ == "__main__":
    cv2.setLogLevel(0)
    if len(sys.argv) > 1:
        real(Path(sys.argv[1]))
    rendered(seeds=20)
    statistics()
