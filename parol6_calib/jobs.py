"""Each calibration from its files to its files, as the commands run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from parol6_calib import pictures, tcp
from parol6_calib.hand_eye import Solution, exports, report, solve
from parol6_calib.intrinsics import calibrate_intrinsics
from parol6_calib.outputs import result_path, write_outputs
from parol6_calib.pose import find_pose
from parol6_calib.pose_table import read_pose_table
from parol6_calib.session import MAX_VIEWS, detect_all, load_session
from parol6_calib.targets import load_target, symmetries
from parol6_core.arm.urdf import load_chain
from parol6_core.camera_file import read_camera
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, natural_order, to_yaml
from parol6_core.findings import Check
from parol6_core.image_file import read_image
from parol6_core.poses import Array, difference
from parol6_core.report import Section, report_page
from parol6_core.results import FORMAT, HandEyeResult, Placement, TcpResult

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")


@dataclass(frozen=True)
class Outcome:
    checks: list[Check]
    verdict: str
    files: list[Path]

    def __str__(self) -> str:
        return "\n".join(
            [*map(str, self.checks), self.verdict, *(f"Wrote {f}" for f in self.files)]
        )


def _millimetres(values: ArrayLike) -> str:
    return "(" + ", ".join(f"{value:.2f}" for value in 1000 * np.asarray(values)) + ") mm"


def hand_eye(folders: Sequence[StrPath], out: StrPath, urdf: StrPath | None = None) -> Outcome:
    """With several sessions, each result takes its folder's name after that of `out`."""
    names = [Path(folder).resolve().name for folder in folders]
    if len(set(names)) < len(names):
        raise Refusal("Two sessions have the same folder name. Give each once, with its own name.")
    wanted = Path(out)
    paths = (
        [wanted]
        if len(names) == 1
        else [wanted.parent / f"{wanted.stem}_{n}{wanted.suffix}" for n in names]
    )
    paths = [result_path(path, "camera") for path in paths]
    return write_hand_eye(paths, solve([load_session(folder, urdf) for folder in folders]))


def write_hand_eye(paths: Sequence[Path], solutions: Sequence[Solution]) -> Outcome:
    """Each of the paths must have come through `result_path`."""
    contents: dict[Path, str] = {}
    checks = []
    for path, solution in zip(paths, solutions, strict=True):
        contents[path] = solution.result.text()
        contents[path.with_suffix(".html")] = report.report(solution)
        contents[path.with_suffix(".launch.py")] = exports.launch_file(solution)
        contents[path.with_suffix(".urdf")] = exports.urdf_file(solution)
        camera = solution.result.camera
        place = f"{camera.child} is at {_millimetres(camera.xyz)} in {camera.parent}."
        checks += [Check("Camera", "pass", place), *report.findings(solution)]
    return Outcome(checks, "\n".join(s.verdict for s in solutions), write_outputs(contents))


def tip_verdict(result: TcpResult) -> str:
    verdict = (
        f"{result.verdict.capitalize()}: the tip is at {_millimetres(result.tcp.xyz)} in "
        "tool0, with σ "
        f"{_millimetres(result.tcp.sigma_m or ())}."
    )
    if result.held_out.rms_mm is not None:
        verdict += f" Touches that the fit did not see miss by {result.held_out.rms_mm:.2f} mm."
    return verdict


def tool_tip(
    table: StrPath,
    out: StrPath,
    calibration: StrPath | None = None,
    point: ArrayLike | None = None,
    tolerance: float = tcp.TOLERANCE_M,
    noise_floor: float = tcp.NOISE_FLOOR_M,
    long_tool: bool = False,
    urdf: StrPath | None = None,
) -> Outcome:
    path, robot = result_path(out, "tcp"), read_pose_table(Path(table), load_chain(urdf)).robot
    offsets = None if calibration is None else HandEyeResult.read(calibration)
    found = tcp.calibrate_tcp(robot, offsets, point, tolerance, noise_floor, long_tool)
    result, used = found.result, found.inliers
    checks = [
        Check(
            "Touches",
            "pass",
            f"{used.sum()} of {len(used)} were used. Rank {result.rank}, condition "
            f"{result.condition:.3g}.",
        ),
        Check("Pivot", "pass", f"{_millimetres(result.pivot)} in base_link."),
        *(Check("Note", "note", note) for note in found.notes),
    ]
    if result.outliers:
        listed = ", ".join(map(str, result.outliers[:20])) + " and more" * (
            len(result.outliers) > 20
        )
        checks.append(
            Check("Rejected", "note", f"{len(result.outliers)} missed the point: rows {listed}.")
        )
    verdict = tip_verdict(result)
    misses = 1000 * np.linalg.norm(found.misses, axis=1)
    sections = [
        Section(
            "Miss of each touch",
            "Only the tip's position is found, not its orientation.",
            pictures=[pictures.residuals(np.arange(len(used)), misses, used, "mm")],
        ),
        Section("Pose coverage", pictures=[pictures.pose_coverage(robot.flanges, used)]),
    ]
    page = report_page(
        f"TCP calibration of {table}",
        verdict,
        checks,
        sections,
        "pass" if result.verdict == "good" else "note",
    )
    return Outcome(
        checks, verdict, write_outputs({path: result.text(), path.with_suffix(".html"): page})
    )


def lens(sources: Sequence[StrPath], target: StrPath | None, out: StrPath) -> Outcome:
    """`sources` are images, or folders of them. A session's folder brings its own target."""
    path, session = result_path(out, "camera_matrix"), Path(sources[0]) / "session.yaml"
    if target is None and not session.is_file():
        raise Refusal("The target is not described. Give --target FILE, or a session's folder.")
    files = [file for source in map(Path, sources) for file in _images(source)]
    if not 0 < len(files) <= MAX_VIEWS:
        raise Refusal(f"{sources[0]} gives {len(files):,} images. Give 15 to {MAX_VIEWS:,}.")
    found, reasons, size = detect_all(files, load_target(target or session))
    first: dict[bytes, int] = {}
    for index, detection in list(found.items()):
        if (twin := first.setdefault(detection.pixels.round().tobytes(), index)) != index:
            reasons[index] = f"{files[index].name} repeats {files[twin].name}"
            del found[index]
    fit, rows = calibrate_intrinsics(list(found.values()), size), np.array(list(found))
    covered = float((fit.coverage > 0).mean())
    values = zip(("fx", "fy", "cx", "cy"), fit.camera.lens, fit.sigma, strict=False)
    checks = [
        Check(
            "Lens",
            "pass",
            ", ".join(f"{name} {value:.1f} ±{sigma:.1f}" for name, value, sigma in values) + " px.",
        ),
        Check("Views", "pass", f"{fit.inliers.sum()} of {len(files)} were used."),
        *(
            Check("Rejected", "note", f"{files[row].name} fits no lens.")
            for row in rows[~fit.inliers]
        ),
        *(Check("Left out", "note", f"{why}.") for why in reasons.values()),
    ]
    wants = {
        " Use sharper images of a flatter target.": fit.held_out_px > 1,
        " Add views where the report's map is red.": covered < 0.7,
        " Add close views, tilted further.": fit.sigma[:4].max() > 0.005 * fit.camera.fx,
    }
    good = not any(wants.values())
    verdict = (
        f"{'Good' if good else 'Rough'}: views that the fit did not see are "
        f"{fit.held_out_px:.2f} px off, and the target covered {covered:.0%} of the image."
    )
    verdict += "".join(want for want, needed in wants.items() if needed)
    coverage = pictures.image_coverage(
        [found[row] for row in rows[fit.inliers]], size, fit.coverage
    )
    sections = [
        Section(
            "Coverage",
            "Distortion is known only where the target was.",
            pictures=[coverage],
            pictures_per_row=2,
        ),
        Section(
            "Held-out error of each view",
            "Images count from 0, in the order of their names.",
            pictures=[pictures.residuals(rows, fit.errors_px, fit.inliers, "px")],
        ),
    ]
    page = report_page("Camera calibration", verdict, checks, sections, "pass" if good else "note")
    info = to_yaml(fit.camera.rounded().to_camera_info("camera"))
    return Outcome(checks, verdict, write_outputs({path: info, path.with_suffix(".html"): page}))


def _images(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    folder = source / "images" if (source / "images").is_dir() else source
    files = [path for path in folder.iterdir() if path.suffix.lower() in _IMAGE_SUFFIXES]
    return sorted(files, key=lambda path: natural_order(path.name))


def target_pose(image: StrPath, target: StrPath, camera: StrPath, out: StrPath) -> Outcome:
    path, lens, grey = result_path(out, "covariance"), read_camera(camera), read_image(Path(image))
    picture = path.with_name(f"{path.stem}_overlay.png")
    lens.require_size(grey.shape[1::-1], camera, f"{image} has")
    board = load_target(target)
    found = find_pose(grey, board, lens)
    sigma = np.sqrt(np.diag(found.covariance))

    def placed(T: Array) -> dict[str, object]:
        return Placement.of("camera_optical", "target", T, sigma).model_dump(mode="json")

    content = {
        "format": FORMAT,
        "target": placed(found.T_camera_target),
        "covariance": found.covariance.tolist(),
        "rms_px": round(found.rms_px, 4),
    }
    checks = [
        Check("Points", "pass", f"{len(found.detection.points)} fit within {found.rms_px:.2f} px.")
    ]
    if (turns := len(symmetries(board))) > 1:
        detail = f"This target looks the same turned by {360 // turns}°. Check the overlay's axes."
        checks.append(Check("Symmetric", "note", detail))
    if found.alternative is not None and found.alternative_probability > 1e-6:
        content["alternative"] = placed(found.alternative) | {
            "probability": found.alternative_probability
        }
        if found.is_ambiguous:
            apart = np.degrees(difference(found.T_camera_target, found.alternative)[1])
            detail = (
                f"A second tilt, {apart:.0f}° away, is {found.alternative_probability:.0%} "
                "likely. Come closer, or use a larger target."
            )
            checks.append(Check("Ambiguous", "note", detail))
    verdict = (
        f"The target is at {_millimetres(found.T_camera_target[:3, 3])} in the optical frame, "
        f"with σ {_millimetres(sigma[:3])} and {np.degrees(sigma[3:].max()):.2f}°."
    )
    drawn = pictures.overlay(
        grey, found.detection, lens, found.T_camera_target, min(lens.width, 1920)
    )
    png = cv2.imencode(".png", drawn[..., ::-1])[1].tobytes()
    return Outcome(checks, verdict, write_outputs({path: to_yaml(content), picture: png}))
