"""`parol6 calibrate session`"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from parol6_cli.rig import (
    ArmOption,
    CameraOption,
    CellOption,
    Rig,
    SeedOption,
    SpeedOption,
    open_rig,
)
from parol6_core.errors import Refusal

if TYPE_CHECKING:
    from parol6_calib.live.notebook import Album, Notebook
    from parol6_core.results import HandEyeResult


def session(
    arm: ArmOption,
    mode: Annotated[
        str,
        Option(
            "--mode",
            metavar="MODE",
            help="eye_to_hand (a fixed camera), eye_in_hand (on the wrist) or tcp (by keyboard).",
        ),
    ],
    out: Annotated[Path, Option(metavar="SESSION_DIR", help="A session there is continued.")],
    camera: CameraOption = None,
    target: Annotated[
        str | None, Option(metavar="FILE", help="The board. [default: that of calibrate board]")
    ] = None,
    cell: CellOption = None,
    lens: Annotated[
        Path | None, Option(metavar="FILE", help="ROS camera_info. [default: found from the views]")
    ] = None,
    size: Annotated[
        tuple[int, int] | None,
        Option(metavar="W H", help="Of the images. [default: that of --lens, or the camera's own]"),
    ] = None,
    calibration: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A hand-eye result: the joint offsets for tcp, or for --dry-run."
        ),
    ] = None,
    manual: Annotated[bool, Option("--manual", help="Jog from the keyboard.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Draw the plan; move nothing.")] = False,
    max_poses: Annotated[int, Option(metavar="N", min=10, max=200, help="To visit.")] = 25,
    seed: SeedOption = 0,
    speed: SpeedOption = None,
) -> None:
    """Move the arm, record a calibration session, and solve it."""
    from parol6_calib import jobs, targets
    from parol6_calib.live.guided import GuidedSession
    from parol6_calib.live.notebook import TRUTH, Album, Notebook
    from parol6_core.arm.urdf import load_chain
    from parol6_core.camera_file import read_camera
    from parol6_core.files import write_text
    from parol6_core.modes import MODES, SESSION_MODES, mode_named
    from parol6_core.results import HandEyeResult

    mode, out = mode_named(mode, SESSION_MODES), out.expanduser()
    if dry_run and (manual or mode == "tcp"):
        raise Refusal("A session by keyboard has no plan to draw. Leave out --dry-run.")
    if calibration and mode != "tcp" and not dry_run:
        raise Refusal("A hand-eye session trusts no earlier result. Leave out --calibration.")
    if (manual or mode == "tcp") and not sys.stdin.isatty():
        raise Refusal("A session by keyboard needs a terminal. Run it in one.")
    board = targets.load_target(target or targets.DEFAULT_TARGET)
    earlier = HandEyeResult.read(calibration) if calibration else None
    if mode == "tcp":
        book = Notebook(out, load_chain())
    else:
        book = Album(out, load_chain(), mode_named(mode, MODES), board)
    with open_rig(
        arm,
        cell=cell,
        camera=camera,
        needs_camera=mode != "tcp" and not dry_run,
        lens=read_camera(lens) if lens else None,
        size=size,
        calibration=earlier if mode == "tcp" else None,
        speed=speed,
        mode=mode,
        seed=seed,
        target=board,
    ) as rig:
        if isinstance(book, Album) and dry_run:
            _draw_plan(rig, book, earlier or (rig.sim.as_drawn() if rig.sim else None), max_poses)
            return
        if rig.sim and not book.q:
            write_text(out / TRUTH, rig.sim.truth().text())
        rig.confirm()
        if isinstance(book, Album) and not manual:
            assert rig.imager is not None
            GuidedSession(rig.arm, rig.imager, book, print, max_poses=max_poses).run()
        elif not _by_keyboard(rig, book, earlier):
            print(f"{out} holds {len(book)} samples. The same command continues.")
            return
    if isinstance(book, Album):
        print(jobs.hand_eye([out], out / "hand_eye.yaml"))
    else:
        print(jobs.tool_tip(book.table, out / "tcp.yaml", calibration))


def _draw_plan(rig: Rig, album: "Album", earlier: "HandEyeResult | None", max_poses: int) -> None:
    from parol6_calib.live.notebook import PLAN
    from parol6_calib.live.rehearsal import rehearse
    from parol6_core.files import write_text

    summary, page = rehearse(album, rig.arm.guard, rig.arm.joints(), earlier, max_poses)
    write_text(album.folder / PLAN, page)
    print(f"{summary}\nWrote {album.folder / PLAN}. The arm has not moved.")


def _by_keyboard(rig: Rig, book: "Notebook", calibration: "HandEyeResult | None") -> bool:
    from parol6_calib.live.jogging import moves
    from parol6_calib.live.manual import run_manual

    def keys() -> Iterator[str]:
        while True:
            # Keys that were pressed during a move are dropped, so a held key leaves no backlog.
            key = typer.getchar()
            if moves(key):
                rig.confirm()
            yield key

    def show(state: str) -> None:
        if rig.sim and not rig.sim.has_board:
            state += "; the pin is ({:.1f}, {:.1f}, {:.1f}) mm away".format(
                *1000 * rig.sim.tip_to_pin()
            )
        print(f"\r\x1b[K{state} > ", end="", flush=True)

    def say(text: str) -> None:
        print(f"\r\x1b[K{text}")

    solve = run_manual(rig.arm, rig.imager, book, keys(), say, show, calibration)
    print()
    return solve
