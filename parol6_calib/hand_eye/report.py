"""The report of a hand-eye calibration."""

from collections.abc import Iterator

import numpy as np

from parol6_calib import pictures
from parol6_calib.hand_eye.exports import camera_chain
from parol6_calib.hand_eye.model import at_scale
from parol6_calib.hand_eye.solution import Solution
from parol6_core.findings import Check
from parol6_core.image_file import read_image
from parol6_core.poses import Array, to_rpy
from parol6_core.report import Picture, Section, report_page

_MOST_OVERLAYS = 12


def findings(solution: Solution) -> list[Check]:
    result, used = solution.result, int(solution.inliers.sum())
    checks = [
        Check(
            "Views", "pass", f"{used} of {len(solution.inliers) + len(result.left_out)} were used."
        )
    ]
    if result.outliers:
        checks.append(Check("Rejected", "note", f"Rows {result.outliers} disagree with the rest."))
    checks += [
        Check("Left out", "note", f"Row {row}: {why}.") for row, why in result.left_out.items()
    ]
    checks += [Check("Changed", "note", change) for change in solution.changes]
    if not solution.changes:
        checks.append(Check("Changed", "pass", "Nothing: the values given fit the views."))
    return checks


def report(solution: Solution) -> str:
    title = f"Hand-eye calibration of {solution.session.name} ({solution.result.mode})"
    good = solution.result.verdict == "good"
    return report_page(
        title,
        solution.verdict,
        findings(solution),
        [*_sections(solution)],
        "pass" if good else "note",
    )


def _listed(values: Array, digits: int = 2) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)


def _sections(solution: Solution) -> Iterator[Section]:
    result, session, inliers = solution.result, solution.session, solution.inliers
    (mount, *_), labels = camera_chain(solution)
    table = [["Frame", "In", "Position (mm)", "σ (mm)", "Roll, pitch, yaw (°)", "σ (°)"]]
    for place in (result.camera, result.target):
        sigmas = 1000 * np.array(place.sigma_m), np.degrees(np.array(place.sigma_rad))
        numbers = 1000 * place.T[:3, 3], sigmas[0], np.degrees(to_rpy(place.T)), sigmas[1]
        table.append([place.child, place.parent, *map(_listed, numbers)])
    T = mount.T_parent_frame
    table.insert(
        2,
        [
            mount.name,
            mount.parent,
            _listed(1000 * T[:3, 3]),
            "",
            _listed(np.degrees(to_rpy(T))),
            "",
        ],
    )
    yield Section("Transforms", labels, table)

    errors, unit = (
        (solution.errors_mm, "mm") if solution.errors_px is None else (solution.errors_px, "px")
    )
    text = (
        "Each view is predicted from its robot pose and a fit to the other views. Small errors "
        "show consistency; only an independent measurement shows accuracy. Rows count from 0."
    )
    yield Section(
        "Held-out error of each view",
        text,
        pictures=[pictures.residuals(session.rows, errors, inliers, unit)],
    )
    yield Section(
        "Pose coverage", pictures=[pictures.pose_coverage(session.robot.flanges, inliers)]
    )
    if result.intrinsics is None:
        return
    coverage = pictures.image_coverage(session.detections, session.size)
    lens = (
        f"k = {_listed(np.array(result.intrinsics.k))}; d = "
        f"{_listed(np.array(result.intrinsics.d), 4)}."
    )
    yield Section("Lens", lens, pictures=[coverage], pictures_per_row=2)
    overlays, predicted = [], at_scale(solution.predicted, 1 / result.target_scale)
    for view in np.argsort(-errors)[: _MOST_OVERLAYS if session.images else 0]:
        scene = session.detections[view], result.intrinsics.camera, predicted[view]
        image = pictures.overlay(read_image(session.images[view]), *scene, width=720)
        caption = (
            f"Row {session.rows[view]}: {errors[view]:.2f} px, {solution.errors_mm[view]:.2f} mm"
        )
        overlays.append(Picture.of_image(image, caption + ("" if inliers[view] else ", rejected")))
    yield Section(
        "Overlays, worst first", pictures.OVERLAY_KEY, pictures=overlays, pictures_per_row=2
    )
