"""A dry run: the poses that a guided session would visit, as a page."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from parol6_calib.detection import Detection
from parol6_calib.live.belief import Belief
from parol6_calib.live.check import predicted_target
from parol6_calib.live.guided import FIRST_VIEWS, is_good_enough, small_moves
from parol6_calib.live.notebook import Album
from parol6_calib.live.planning import Step, plan
from parol6_calib.pose_table import Robot
from parol6_calib.session import Session
from parol6_calib.targets import key_points, sheet_corners
from parol6_core.cell import Box
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.poses import Array, transform
from parol6_core.report import INK, WARNING, Picture, Section, report_page
from parol6_core.results import HandEyeResult

_USUAL_NOISE_PX = 0.1
_CUBE = np.array(np.meshgrid(*[(-0.5, 0.5)] * 3)).reshape(3, -1).T


def rehearse(
    album: Album, guard: Guard, here: Array, earlier: HandEyeResult | None, max_poses: int
) -> tuple[str, str]:
    """A summary and the page. Beyond the small moves, it takes saved views or an earlier result."""
    poses, belief, steps = list(album.q), None, []
    if len(poses) >= FIRST_VIEWS:
        belief = Belief.of(album.session())
    else:
        first = poses[0] if poses else here
        poses = [first, *islice(small_moves(guard, first), FIRST_VIEWS - 1)]
        belief = Belief.of(_imagined(album, earlier, np.array(poses))) if earlier else None
    if belief and not is_good_enough(belief, len(poses)):
        planned = plan(belief, guard, poses, np.random.default_rng(0))
        for step in islice(planned, max(max_poses - 1 - len(poses), 0)):
            steps.append(step)
            if is_good_enough(step.belief, len(poses) + len(steps)):
                break
    rest = (
        f"then {len(steps)} planned poses. A real session plans again after each view."
        if belief
        else "which are all that can be known before the arm has moved. With --calibration and "
        "an earlier result, the rest is drawn too."
    )
    summary = f"The plan has {len(poses)} first poses, {rest}"
    q = np.array([*poses, *(step.way[-1] for step in steps)])
    table = [["Pose", *(f"J{joint} (°)" for joint in range(1, 7))]]
    table += [[str(n), *(f"{a:.1f}" for a in row)] for n, row in enumerate(np.degrees(q), start=1)]
    text = f"Every move keeps {1000 * guard.clearance:.0f} mm from the table and the red boxes."
    sections = [Section("In the cell", text, pictures=[_cell_picture(guard, q)])]
    if belief and steps:
        pictures = [_image_picture(belief, steps, len(poses) + 1)]
        sections.append(Section("In the picture", pictures=pictures, pictures_per_row=2))
    sections.append(Section("Poses", table=table))
    return summary, report_page("Planned calibration session", summary, [], sections, "note")


def _imagined(album: Album, result: HandEyeResult, q: Array) -> Session:
    if result.mode != album.mode or result.intrinsics is None:
        raise Refusal(f"That calibration is not of {album.mode} images. Leave out --calibration.")
    camera, points = result.intrinsics.camera, key_points(album.target)
    targets = predicted_target(result, album.chain, q)
    pixels = camera.project(transform(targets[:, None], points * result.target_scale))
    if not np.isfinite(pixels).all():
        raise Refusal("By that calibration, the target is behind the camera. Bring it into view.")
    pixels += np.random.default_rng(0).normal(0, _USUAL_NOISE_PX, pixels.shape)
    found, size = [Detection(points, view) for view in pixels], (camera.width, camera.height)
    robot = Robot.of_joints(q, album.chain)
    return Session(album.mode, robot, np.arange(len(q)), None, found, album.target, size, camera)


def _cell_picture(guard: Guard, q: Array) -> Picture:
    flanges, cell = guard.chain.forward(q, "tool0"), guard.cell
    bones = np.concatenate([guard.chain.link_poses(q), flanges[:, None]], axis=1)[..., :3, 3]
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for plot, up, title in zip(figure.subplots(1, 2), (1, 2), ("above", "the side"), strict=True):

        def draw(box: Box, T: Array, color: str, alpha: float, up: int = up) -> None:
            corners = 1000 * transform(T @ box.T, _CUBE * box.size_m)[:, [0, up]]
            outline = corners[ConvexHull(corners).vertices]
            figure.axes[up - 1].fill(*outline.T, color=color, alpha=alpha, linewidth=0)

        for box in cell.obstacles:
            draw(box, np.eye(4), WARNING, 0.5)
        for number, (bone, flange) in enumerate(zip(1000 * bones, flanges, strict=True), start=1):
            plot.plot(bone[:, 0], bone[:, up], color="grey", linewidth=0.6)
            plot.annotate(str(number), bone[-1, [0, up]], fontsize=8)
            for box in cell.mounted:
                draw(box, flange, INK, 0.12)
        if up == 2:
            plot.axhline(1000 * cell.table_z_m, color=WARNING)
        plot.set(title=f"From {title}", xlabel="x (mm)", ylabel=f"{'xyz'[up]} (mm)")
        plot.set_aspect("equal", adjustable="datalim")
    return Picture.of(figure, "Grey lines are the arm, and blue shapes what is mounted on it.")


def _image_picture(belief: Belief, steps: Sequence[Step], first: int) -> Picture:
    camera, target = belief.camera, belief.session.target
    assert target is not None
    figure = Figure(figsize=(5.5, 5 * camera.height / camera.width + 0.5), layout="constrained")
    plot, corners = figure.subplots(), sheet_corners(target) * belief.estimate.scale
    for number, step in enumerate(steps, start=first):
        pixels = camera.project(transform(step.target, corners))
        plot.fill(*pixels.T, facecolor=(0.23, 0.43, 0.66, 0.1), edgecolor=INK, linewidth=0.7)
        plot.annotate(str(number), pixels.mean(axis=0), fontsize=8)
    plot.set(xlim=(0, camera.width), ylim=(camera.height, 0), aspect="equal")
    return Picture.of(figure, "Where the target is expected in each planned view.")
