"""`parol6 record`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from parol6_cli.rig import ArmOption, CameraOption, CellOption, SpeedOption, open_rig
from parol6_core.errors import Refusal

_UNCALIBRATED = (
    "Without --calibration, the labels lack the joint offsets, which can put the tool 30 mm off, "
    "and the camera has no pose and no measured lens. To get one: parol6 calibrate session"
)
_WRONG_SEED = " With --arm sim, first check that --seed is that of the calibration's session."


def record(
    arm: ArmOption,
    samples: Annotated[int, Option(metavar="N", min=1, help="How many the dataset is to hold.")],
    out: Annotated[Path, Option(metavar="DIR", help="A recording there is continued.")],
    camera: CameraOption = None,
    cell: CellOption = None,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="A hand-eye result. It is checked first.")
    ] = None,
    tcp: Annotated[Path | None, Option(metavar="FILE", help="A TCP result.")] = None,
    target: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="The board. [default: as in the session.yaml beside the calibration, or else "
            "that of calibrate board]",
        ),
    ] = None,
    size: Annotated[
        tuple[int, int] | None,
        Option(metavar="W H", help="Of the images. [default: the calibration's, or the camera's]"),
    ] = None,
    seed: Annotated[
        int, Option(metavar="S", min=0, help="Draws the poses, and the simulated cell's faults.")
    ] = 0,
    speed: SpeedOption = None,
) -> None:
    """Move the arm through safe poses, and record a dataset with its camera."""
    from parol6_calib import targets
    from parol6_calib.live.recording import Recording, Stale
    from parol6_capture.calibration import Calibration
    from parol6_capture.stills import Stills, stills_manifest
    from parol6_cli.progress import progress_display

    out = out.expanduser()
    results = Calibration().replaced([calibration] if calibration else [], tcp)
    result = results.cameras[0].result if results.cameras else None
    if target is None and calibration:
        session = calibration.expanduser().parent / "session.yaml"
        target = str(session) if session.is_file() else None
    board = targets.load_target(target or targets.DEFAULT_TARGET)
    with open_rig(
        arm,
        cell=cell,
        camera=camera,
        lens=result.lens if result else None,
        size=size,
        calibration=result,
        speed=speed,
        mode=result.mode if result else "eye_to_hand",
        seed=seed,
        target=board,
    ) as rig:
        assert rig.imager is not None
        config = {"arm": "simulated" if rig.sim else "physical", "tool": rig.arm.guard.cell.tool}
        manifest = stills_manifest(rig.arm.guard.chain, rig.imager.grab(), results, seed, config)
        with Stills(out, manifest, samples) as stills:
            if result is None:
                print(_UNCALIBRATED)
            run = Recording(rig.arm, rig.imager, stills, result, board, seed, rig.confirm, print)
            try:
                if len(stills.visited) < samples:
                    with progress_display("samples") as progress:
                        run.run(samples, progress)
                    run.finish()
            except Stale as failure:
                raise Refusal(f"{failure}{_WRONG_SEED if rig.sim else ''}") from failure
            finally:
                if held := len(stills.visited):
                    more = " The same command resumes." if held < samples else ""
                    print(f"{out} holds {held:,} samples.{more}")
