"""Bring one session to the point where the fit can begin, or say why it cannot."""

from dataclasses import dataclass, replace

import numpy as np

from parol6_calib.detection import Detection
from parol6_calib.hand_eye.closed_form import Start, closed_form, nearest, settle_turns
from parol6_calib.intrinsics import first_guess, fit_lens
from parol6_calib.readings import robot_readings, w_first
from parol6_calib.session import Session
from parol6_calib.spread import MIN_SWING, missing_rotation, rotation_spread, weakest_without_one
from parol6_calib.targets import symmetries
from parol6_calib.views import planar_poses
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.modes import carriers
from parol6_core.poses import Array, inverse, transform
from parol6_core.results import Mode

MIN_VIEWS = 5
_PLAUSIBLE_SCALES = (0.2, 5.0)


@dataclass(frozen=True, eq=False)
class Begun:
    session: Session
    """With each view's points turned to match the others'."""
    start: Start
    given: Camera | None
    camera: Camera | None
    """The lens that `options` were solved with."""
    options: Array
    """(V, 2, 4, 4): each view's two planar poses, with the first twice where it is clear."""
    turned: int


def require_motion(session: Session, views: Array) -> None:
    if len(views) < MIN_VIEWS:
        unused = "".join(f"; row {row}: {why}" for row, why in list(session.left_out.items())[:3])
        raise Refusal(
            f"{session.name} has too few views: {len(views)} usable{unused}. {MIN_VIEWS} are the "
            "least. Take 15 or more, with the flange turned about different axes."
        )
    rotations = session.robot.flanges[views, :3, :3]
    if rotation_spread(rotations)[0][0] < MIN_SWING:
        raise Refusal(f"{session.name} cannot place the camera. {missing_rotation(rotations)}")
    alone, swing = weakest_without_one(rotations)
    if swing < MIN_SWING / 2:
        raise Refusal(
            f"{session.name}: one direction rests on row {session.rows[views[alone]]} alone, so "
            f"nothing checks it. {missing_rotation(np.delete(rotations, alone, axis=0))}"
        )


def begin(session: Session) -> Begun:
    views = np.arange(len(session.rows))
    require_motion(session, views)
    M = carriers(session.mode, session.robot.flanges)
    if session.pairs is not None:
        start = _plainly_read(session, session.pairs[:, None])
        return Begun(session, start, None, None, np.stack([session.pairs] * 2, axis=1), 0)

    assert session.target is not None
    given = camera = session.camera or first_guess(session.detections, session.size)
    planar, errors = planar_poses(session.detections, camera)
    if len(session.detections[0].points) > 4 and (
        session.camera is None or np.median(errors[:, 0]) > 1
    ):
        camera = fit_lens(session.detections, given)[0]
        planar, errors = planar_poses(session.detections, camera)
    clear = errors[:, 1] > 3 * errors[:, 0] + 0.3
    planar[clear, 1] = planar[clear, 0]
    turns = symmetries(session.target)
    start = _plainly_read(session, planar[:, :1] @ inverse(turns))
    options = (planar[:, None] @ inverse(turns)[:, None]).reshape(len(M), -1, 4, 4)
    for _ in range(2):
        choice = nearest(options, start.predict(M))
        start = closed_form(M, options[views, choice])
    turn = choice // 2
    detections = [
        Detection(transform(turns[t], found.points), found.pixels)
        for t, found in zip(turn, session.detections, strict=True)
    ]
    options = options.reshape(len(M), -1, 2, 4, 4)[views, turn]
    turned = len(M) - int(np.bincount(turn).max())
    return Begun(replace(session, detections=detections), start, given, camera, options, turned)


def _plainly_read(session: Session, options: Array) -> Start:
    """The closed form for the data as described, unless another reading of them fits far better."""
    other: Mode = "eye_in_hand" if session.mode == "eye_to_hand" else "eye_to_hand"
    swapped = f"the mode is {other} (set it in session.yaml)"
    if session.robot.q is None:
        swapped += ", or else the robot's poses are inverted (give the flange in the base)"
    if session.pairs is not None:
        swapped += ", or else the target's poses are inverted (give the target in the camera)"
    targets = {"": options}
    if session.pairs is not None:
        fix = "the target's quaternions have w first (name the columns target_qw,target_qx,...)"
        targets[fix] = w_first(session.pairs)[:, None]

    starts = {}
    for robot_fix, flanges in robot_readings(session.robot):
        for target_fix, poses in targets.items():
            B = poses[np.arange(len(poses)), settle_turns(flanges, poses)]
            for mode_fix, mode in (("", session.mode), (swapped, other)):
                name = " and ".join(filter(None, (robot_fix, target_fix, mode_fix)))
                starts[name] = closed_form(carriers(mode, flanges), B)
    plain, name = starts[""], min(starts, key=lambda name: starts[name].score)
    if starts[name].score < plain.score / 2.5:
        raise Refusal(f"{session.name} does not fit as described, but it does if {name}.")
    if plain.score > 0.8:
        raise Refusal(
            f"{session.name}: no camera pose explains these views. Check that each image belongs "
            "to its row, and that the camera and the target stayed fixed to their carriers."
        )
    if not _PLAUSIBLE_SCALES[0] < plain.scale < _PLAUSIBLE_SCALES[1]:
        raise Refusal(
            f"{session.name}: the robot moves {plain.scale:.3g} times as far as the target seems "
            "to. Give the positions and the target's size in metres, not millimetres, centimetres "
            "or inches."
        )
    return plain
