"""The page and the summary of the gap between simulation and reality."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from parol6_calib.jobs import Outcome
from parol6_core.arm.body import Body, load_body
from parol6_core.arm.tools import with_tool
from parol6_core.cell import read_cell
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, write_text
from parol6_core.findings import Check
from parol6_core.poses import Array, difference
from parol6_core.report import INK, WARNING, Picture, Section, report_page
from parol6_sim.gap import Comparison, Gap, measure_gap
from parol6_sim.gap_overlay import KEY, Overlays

_MOST_VIEWS = 6
_CLEARLY_CLOSER = 0.8


def report_gap(
    session: StrPath,
    calibration: StrPath | None = None,
    cell: StrPath | None = None,
    out: StrPath | None = None,
) -> Outcome:
    """Write the page, by default to the session's gap.html. `cell` gives the tool to draw."""
    path = Path(out or Path(session) / "gap.html").expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise Refusal(f"The page '{out}' is not an HTML file. Give a name that ends in .html.")
    body = with_tool(load_body(), read_cell(cell).tool if cell else "none")
    gap = measure_gap(session, calibration)
    before, after = _rms(gap.before.mm), _rms(gap.after.mm)
    verdict = (
        f"The kinematics miss the photographed target by {before:.2f} mm before calibration, and "
        f"by {after:.2f} mm after it."
    )
    if not (closer := after < _CLEARLY_CLOSER * before):
        verdict += (
            " The arm, the lens and the board were already about as stated."
            if gap.held_out
            else " This calibration does not help here: if anything has moved, calibrate again."
        )
    checks, title = [*_findings(gap)], f"Simulation against reality: {gap.session.name}"
    sections = [_figures(gap), _photographs(gap, body), _models(gap)]
    write_text(path, report_page(title, verdict, checks, sections, "pass" if closer else "note"))
    return Outcome(checks, verdict, [path])


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _errors(comparison: Comparison) -> list[Array]:
    return [comparison.mm, comparison.degrees, comparison.px]


def _findings(gap: Gap) -> Iterator[Check]:
    before, after = (
        "{:.2f} mm, {:.2f}° and {:.2f} px RMS".format(*map(_rms, _errors(comparison)))
        for comparison in (gap.before, gap.after)
    )
    lens = "the stated lens" if gap.session.camera else "a lens from the images alone"
    yield Check(
        "Before",
        "note",
        f"{before}, with no joint offsets, {lens}, the stated board, and the best placement of "
        f"camera and target for these {len(gap.session.rows)} views.",
    )
    how = "Each view is predicted from a fit to the others."
    if not gap.held_out:
        how = "That is held out only if these views had no part in it."
    yield Check("After", "note", f"{after}, with {gap.source or 'the session solved'}. {how}")
    for row, why in sorted(gap.left_out.items()):
        yield Check("Left out", "note", f"Row {row}: {why}.")


def _figures(gap: Gap) -> Section:
    names = ("Position (mm)", "Orientation (°)", "In the image (px)")
    table = [["", "RMS before", "RMS after", "Worst before", "Worst after"]]
    both = list(zip(names, _errors(gap.before), _errors(gap.after), strict=True))
    for name, *errors in both:
        table.append([name, *(f"{f(e):.2f}" for f in (_rms, np.max) for e in errors)])
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for plot, (name, before, after) in zip(figure.subplots(1, 2), both, strict=False):
        plot.vlines(gap.session.rows, before, after, "0.85", zorder=1)
        plot.plot(gap.session.rows, before, "o", color=WARNING, label="Before")
        plot.plot(gap.session.rows, after, "s", color=INK, label="After")
        plot.set(xlabel="Row", ylabel=name, yscale="log")
        plot.yaxis.set_major_formatter("{x:g}")
        plot.locator_params("x", integer=True)
        plot.spines[["top", "right"]].set_visible(False)
    plot.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    text = (
        "The target's pose as the joint angles predict it, against its pose as the image shows it. "
        "Position is the RMS distance of its points between the two. Rows count from 0."
    )
    return Section("Marker poses against kinematics", text, table, [Picture.of(figure)])


def _photographs(gap: Gap, body: Body) -> Section:
    overlays, pictures = Overlays(gap.session, body), []
    # The worst view after calibration is always shown, so that the page cannot flatter it.
    order = dict.fromkeys([*np.argsort(-gap.before.mm)[: _MOST_VIEWS - 1], gap.after.mm.argmax()])
    for view in order:
        images = overlays.pair(int(view), gap.before, gap.after)
        for name, c, image in zip(
            ("before", "after"), (gap.before, gap.after), images, strict=True
        ):
            miss = f"{c.mm[view]:.2f} mm, {c.degrees[view]:.2f}°, {c.px[view]:.2f} px"
            pictures.append(Picture.of_image(image, f"Row {gap.session.rows[view]} {name}: {miss}"))
    text = f"The worst views before calibration, and the worst after it. {KEY}"
    if gap.session.mode == "eye_in_hand":
        text += " A wrist camera sees little of its own arm."
    return Section("The simulation over the photographs", text, [], pictures, pictures_per_row=2)


def _models(gap: Gap) -> Section:
    def listed(values: Array, form: str = ".1f") -> str:
        return ", ".join(f"{value:{form}}" for value in values)

    def column(comparison: Comparison) -> list[str]:
        model = comparison.model
        return [
            listed(np.degrees(model.joint_offsets_rad[1:5]), "+.2f"),
            listed(comparison.camera.lens[:4]),
            f"{model.target_scale:.2%}",
            *(listed(1000 * np.array(place.xyz)) for place in (model.camera, model.target)),
        ]

    before, after = gap.before.model, gap.after.model
    names = [
        "Offsets of J2..J5 (°)",
        "fx, fy, cx, cy (px)",
        "The board, of its stated size",
        f"Camera in {after.camera.parent} (mm)",
        f"Target in {after.target.parent} (mm)",
    ]
    rows = zip(names, column(gap.before), column(gap.after), strict=True)
    distance, angle = difference(before.camera.T, after.camera.T)
    text = (
        "To explain the photographs, the uncalibrated model puts the camera "
        f"{1000 * distance:.1f} mm and {np.degrees(angle):.2f}° from its calibrated place."
    )
    return Section("The two models", text, [["", "Before", "After"], *rows])
