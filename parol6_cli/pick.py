"""`parol6 pick`"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from parol6_cli.rig import ArmOption, CellOption, Rig, SpeedOption, open_rig
from parol6_core.errors import Refusal

if TYPE_CHECKING:
    from parol6_core.results import HandEyeResult


def pick(
    arm: ArmOption = "sim",
    calibration: Annotated[
        Path | None,
        Option(metavar="FILE", help="A hand-eye result. [default: the bench calibrates itself]"),
    ] = None,
    tcp: Annotated[Path | None, Option(metavar="FILE", help="A TCP result, for the jaws.")] = None,
    cell: CellOption = None,
    method: Annotated[str, Option(metavar="NAME", help="cloud or geometric.")] = "cloud",
    classes: Annotated[
        str | None,
        Option(metavar="NAMES", help='What to pick, such as "red box,cup". [default: anything]'),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="What finds the classes, as for parol6 grasp.")
    ] = None,
    count: Annotated[
        int | None, Option(metavar="N", min=1, help="How many to place. [default: all]")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Plan one pick; move nothing.")] = False,
    image: Annotated[
        str | None,
        Option(metavar="TOPIC", help="A physical camera's colour. [default: /cam1/image_raw]"),
    ] = None,
    depth: Annotated[
        str | None,
        Option(metavar="TOPIC", help="Its aligned depth. [default: /cam1/depth/image_raw]"),
    ] = None,
    speed: SpeedOption = None,
    mode: Annotated[
        str | None,
        Option(
            "--mode",
            metavar="MODE",
            help="The bench's: eye_to_hand or eye_in_hand. [default: the calibration's]",
        ),
    ] = None,
    seed: Annotated[
        int, Option(metavar="S", min=0, help="Draws the bench's faults and objects.")
    ] = 0,
    objects: Annotated[
        int | None, Option(metavar="N", help="How many lie on the bench. [default: 3]")
    ] = None,
    animation: Annotated[
        Path | None, Option(metavar="FILE.gif", help="Write an animation of the bench.")
    ] = None,
) -> None:
    """Find objects and pick them up. With no options, on a simulated bench."""
    from parol6_core.results import HandEyeResult, TcpResult
    from parol6_tasks.pick.clearing import clear_table, described
    from parol6_tasks.pick.picker import Picker
    from parol6_tasks.pick.survey import method_named
    from parol6_tasks.pick.vocabulary import detector_for

    simulated = arm.lower() == "sim"
    of_bench = {"mode": mode, "objects": objects, "animation": animation}
    of_physical = {"image": image, "depth": depth, "speed": speed}
    for name, value in (of_physical if simulated else of_bench).items():
        if value is not None:
            raise Refusal(f"--{name} means nothing with --arm {arm}. Leave it out.")
    if animation and dry_run:
        raise Refusal("A dry run has nothing to animate. Leave out --animation or --dry-run.")
    if animation and animation.suffix.lower() != ".gif":
        raise Refusal(f"{animation} is not a GIF. Give a name that ends in .gif.")
    given = HandEyeResult.read(calibration) if calibration else None
    tip = TcpResult.read(tcp) if tcp else None
    way, detector = method_named(method), detector_for(classes, model)
    with (
        _bench(given, cell, mode, seed, objects, animation)
        if simulated
        else _physical(given, cell, arm, speed, image, depth)
    ) as (rig, result):
        assert rig.imager is not None
        picker = Picker(rig.arm, rig.imager, result, way, detector, tip)
        if dry_run or not simulated:
            print(f"The first pick would take {described(picker.plan(picker.look()))}.")
        if dry_run:
            print("The arm has not moved.")
            return
        rig.confirm()
        # This looks again, since things may have moved while the question stood.
        clear_table(picker, count, print)


@contextmanager
def _bench(
    calibration: "HandEyeResult | None",
    cell: Path | None,
    mode: str | None,
    seed: int,
    objects: int | None,
    animation: Path | None,
) -> Iterator[tuple[Rig, "HandEyeResult"]]:
    from parol6_core.cell import read_cell
    from parol6_core.guard import Guard, GuardedArm
    from parol6_sim.cell.bench import USUAL_ITEMS, Bench
    from parol6_sim.cell.film import Film
    from parol6_tasks.pick.demonstration import CALIBRATING, bench_mode, simulated_calibration

    bench = Bench(bench_mode(mode, calibration), seed, read_cell(cell) if cell else None)
    bench.scatter(seed, USUAL_ITEMS if objects is None else objects)
    if calibration is None:
        print(CALIBRATING, flush=True)
        calibration = simulated_calibration(bench.sim.mode, seed)
    print(f"On the bench: {', '.join(item.name for item in bench.items.values()) or 'nothing'}.")
    arm = GuardedArm(bench, Guard(bench.sim.body, bench.sim.cell, calibration))
    film = Film(bench) if animation else None
    try:
        yield Rig(arm, bench, lambda: None), calibration
    finally:
        print(bench.tally())
    if film and animation:
        film.write(animation.expanduser())
        print(f"Wrote {animation}.")


@contextmanager
def _physical(
    calibration: "HandEyeResult | None",
    cell: Path | None,
    address: str,
    speed: float | None,
    image: str | None,
    depth: str | None,
) -> Iterator[tuple[Rig, "HandEyeResult"]]:
    if calibration is None:
        raise Refusal(
            "A physical arm needs --calibration FILE. To get one: parol6 calibrate session"
        )
    try:
        from parol6_tasks.pick.node import topic_camera
    except ImportError as error:
        raise Refusal(
            f"A physical camera's colour and depth come from ROS 2 topics, but {error.name} cannot "
            "be imported. Source ROS 2's setup.bash, and run parol6 doctor."
        ) from error
    example = f"pick_{calibration.mode}"
    with (
        topic_camera(image, depth) as imager,
        open_rig(
            address,
            cell=cell,
            needs_camera=False,
            calibration=calibration,
            speed=speed,
            mode=example,
        ) as rig,
    ):
        yield replace(rig, imager=imager), calibration
