"""Read a calibration session's folder, and find the target in its images."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from parol6_calib.detection import Detection, advice, detect
from parol6_calib.pose_table import Robot, read_pose_table
from parol6_calib.targets import Target, parse_target
from parol6_core.arm.urdf import load_chain
from parol6_core.camera import Camera
from parol6_core.camera_file import read_camera
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, read_yaml
from parol6_core.image_file import read_image
from parol6_core.modes import spelled
from parol6_core.poses import Array
from parol6_core.results import Mode
from parol6_core.schema import PoseRow, Schema, checked

FORMAT = 1
MAX_VIEWS = 1000
FrameName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_/]*$")]


class DriverFrames(Schema):
    """The frames that a camera's own driver publishes, and the optical one's pose in the root."""

    root: FrameName
    optical: FrameName
    root_to_optical: PoseRow


class SessionFile(Schema):
    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    mode: Annotated[Mode, BeforeValidator(spelled)]
    target: Any = None
    frames: DriverFrames | None = None
    moved_mm: float | None = None
    """Set by a guided session whose first view did not come out the same at its end."""

    def require_unmoved(self, path: Path) -> None:
        if self.moved_mm is not None:
            raise Refusal(
                f"{path}: the arm lost steps, or something slipped, by {self.moved_mm:g} mm during "
                "this session. Record another, or delete the later rows and the line moved_mm."
            )


@dataclass(frozen=True, eq=False)
class Session:
    """The usable views of one camera: `detections` of `target`, or target poses in `pairs`."""

    mode: Mode
    robot: Robot
    rows: Array
    """Each view's row in poses.csv, from 0."""
    pairs: Array | None = None
    detections: Sequence[Detection] = ()
    target: Target | None = None
    size: tuple[int, int] = (0, 0)
    camera: Camera | None = None
    images: Sequence[Path] = ()
    name: str = "The session"
    frames: DriverFrames | None = None
    left_out: dict[int, str] = field(default_factory=dict)

    def only(self, views: Sequence[int] | Array) -> "Session":
        views = list(views)
        return replace(
            self,
            robot=self.robot[views],
            rows=self.rows[views],
            pairs=None if self.pairs is None else self.pairs[views],
            detections=[self.detections[view] for view in views if self.detections],
            images=[self.images[view] for view in views if self.images],
        )


def load_session(folder: StrPath, urdf: StrPath | None = None) -> Session:
    folder = Path(folder)
    if not (folder / "session.yaml").is_file():
        raise Refusal(f"{folder} has no session.yaml. Give the folder of a calibration session.")
    settings = checked(SessionFile, read_yaml(folder / "session.yaml"), folder / "session.yaml")
    settings.require_unmoved(folder / "session.yaml")
    table = read_pose_table(folder / "poses.csv", load_chain(urdf))
    rows = np.arange(len(table.robot.flanges))
    if len(rows) > MAX_VIEWS:
        raise Refusal(f"{folder / 'poses.csv'} has over {MAX_VIEWS:,} views. Keep the most varied.")
    session = Session(
        settings.mode, table.robot, rows, table.targets, name=str(folder), frames=settings.frames
    )
    left_out: dict[int, str] = {}
    if table.images:
        target = parse_target(settings.target, folder / "session.yaml")
        paths = [folder / name for name in table.images]
        camera = read_camera(folder / "camera.yaml") if (folder / "camera.yaml").exists() else None
        found, left_out, size = detect_all(paths, target)
        if camera:
            camera.require_size(size, folder / "camera.yaml", "the images have")
        session = replace(session, pairs=None, target=target, size=size, camera=camera)
        session = session.only(list(found))
        session = replace(
            session, detections=list(found.values()), images=[paths[row] for row in found]
        )
    elif table.targets is None:
        raise Refusal(
            f"{folder / 'poses.csv'} has no observations. Add image, or target_x..target_qw."
        )
    # A repeated view would vouch for its twin when that is held out.
    repeats = session.robot.repeats(distance=1e-4, angle=3e-4)
    left_out |= {
        int(session.rows[a]): f"it repeats row {session.rows[b]}" for a, b in repeats.items()
    }
    session = session.only([view for view in range(len(session.rows)) if view not in repeats])
    return replace(session, left_out=dict(sorted(left_out.items())))


def detect_all(
    paths: Sequence[Path], target: Target
) -> tuple[dict[int, Detection], dict[int, str], tuple[int, int]]:
    """By index: the detections, and why each other image has none. Then the images' one size."""

    def look(path: Path) -> tuple[Detection | str, tuple[int, int] | None]:
        try:
            image = read_image(path)
        except Refusal:
            return f"{path.name} is {'damaged' if path.is_file() else 'missing'}", None
        found = detect(image, target) or f"the target was not found in {path.name}"
        return found, (image.shape[1], image.shape[0])

    with ThreadPoolExecutor(4) as pool:  # OpenCV lets go of the interpreter.
        results = list(pool.map(look, paths))
    sizes = {size: path for path, (_, size) in zip(paths, results, strict=True) if size}
    if not sizes:
        raise Refusal(f"No image can be read: {results[0][0]}, at {paths[0]}. Check the paths.")
    if len(sizes) > 1:
        listed = " and ".join(f"{p.name} is {w} x {h}" for (w, h), p in list(sizes.items())[:2])
        raise Refusal(f"The images differ in size: {listed}. Keep those of one resolution.")
    found = {n: result for n, (result, _) in enumerate(results) if isinstance(result, Detection)}
    unseen = [path for n, path in enumerate(paths) if results[n][1] and n not in found]
    if len(found) < min(len(unseen), 5):
        some = [read_image(path) for path in unseen[:: max(len(unseen) // 3, 1)][:3]]
        raise Refusal(
            f"The target shows in {len(found)} of {len(paths)} images. {advice(some, target)}"
        )
    reasons = {n: result for n, (result, _) in enumerate(results) if isinstance(result, str)}
    return found, reasons, next(iter(sizes))
