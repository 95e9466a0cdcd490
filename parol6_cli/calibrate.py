"""`parol6 calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from parol6_cli.session import session

app = Typer(
    help="Calibrate a camera, its pose on the robot, and the tool's tip.", no_args_is_help=True
)

_TARGET = "A YAML file with the target, such as session.yaml, or its description in braces."
Out = Annotated[Path, Option(metavar="FILE", help="The YAML result. Other files go beside it.")]
Urdf = Annotated[Path | None, Option(metavar="FILE", help="For joint angles. [default: ours]")]
app.command()(session)


@app.command()
def board(
    out: Annotated[Path, Option(metavar="FILE", help="The PDF.")] = Path("board.pdf"),
    target: Annotated[
        str | None, Option(metavar="FILE", help=f"{_TARGET} [default: a ChArUco board]")
    ] = None,
    paper: Annotated[str, Option(metavar="SIZE", help="a4, letter, a3, a2, a1 or a0.")] = "a4",
) -> None:
    """Write a target to print, at true scale."""
    from parol6_calib import targets
    from parol6_calib.board import write_board

    chosen = targets.load_target(target or targets.DEFAULT_TARGET)
    write_board(chosen, out, paper)
    print(f"Wrote {out}. Print it at 100%, and glue it to something flat. For session.yaml:")
    print(f"target: {targets.describe(chosen)}")


@app.command()
def pose(
    image: Annotated[Path, Argument(metavar="IMAGE")],
    target: Annotated[str, Option(metavar="FILE", help=_TARGET)],
    camera: Annotated[Path, Option(metavar="FILE", help="ROS camera_info.")],
    out: Out = Path("pose.yaml"),
) -> None:
    """Find a target's pose in one image, with its covariance and an overlay."""
    from parol6_calib import jobs

    print(jobs.target_pose(image, target, camera, out))


@app.command()
def intrinsics(
    images: Annotated[
        list[Path], Argument(metavar="IMAGES...", help="Files, folders or a session.")
    ],
    target: Annotated[str | None, Option(metavar="FILE", help=_TARGET)] = None,
    out: Out = Path("camera.yaml"),
) -> None:
    """Calibrate a camera's lens, and write ROS camera_info."""
    from parol6_calib import jobs

    print(jobs.lens(images, target, out))


@app.command()
def hand_eye(
    sessions: Annotated[
        list[Path], Argument(metavar="SESSION_DIR...", help="One for each camera.")
    ],
    out: Out = Path("hand_eye.yaml"),
    urdf: Urdf = None,
) -> None:
    """Find the camera's pose on or beside the robot, and the joints' zeros."""
    from parol6_calib import jobs

    print(jobs.hand_eye(sessions, out, urdf))


@app.command()
def tcp(
    poses: Annotated[
        Path, Argument(metavar="POSES_CSV", help="A row for each touch of one point.")
    ],
    out: Out = Path("tcp.yaml"),
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="A hand-eye result, for its joint offsets.")
    ] = None,
    point_mm: Annotated[
        str | None, Option(metavar="X,Y,Z", help="The touched point in the base, if known.")
    ] = None,
    tolerance_mm: Annotated[
        float, Option(metavar="MM", min=0.001, help="The largest σ to accept.")
    ] = 1.0,
    noise_floor_mm: Annotated[
        float, Option(metavar="MM", min=0.001, help="The least error of a touch.")
    ] = 0.2,
    long_tool: Annotated[
        bool, Option("--long-tool", help="The tool is longer than the point is far from the base.")
    ] = False,
    urdf: Urdf = None,
) -> None:
    """Find the position of the tool's tip."""
    from parol6_calib import jobs

    try:
        point = None if point_mm is None else [float(part) / 1000 for part in point_mm.split(",")]
    except ValueError as error:
        raise BadParameter(
            "give three numbers, such as 200,0,35.", param_hint="--point-mm"
        ) from error
    print(
        jobs.tool_tip(
            poses,
            out,
            calibration,
            point,
            tolerance_mm / 1000,
            noise_floor_mm / 1000,
            long_tool,
            urdf,
        )
    )
