"""`parol6 extract`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def extract(
    bag: Annotated[Path, Argument(metavar="BAG", help="A bag's folder, or a .mcap or .db3 file.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    cameras: Annotated[
        list[str] | None,
        Option(metavar="TOPICS", help="With commas between. [default: all colour topics]"),
    ] = None,
    depths: Annotated[
        list[str] | None, Option(metavar="TOPICS", help="One for each camera.")
    ] = None,
    masks: Annotated[
        list[str] | None, Option(metavar="TOPICS", help="One for each camera.")
    ] = None,
    joint_topic: Annotated[
        str | None, Option(metavar="TOPIC", help="[default: /joint_states]")
    ] = None,
    joints: Annotated[
        str | None, Option(metavar="NAMES", help="J1..J6 on it. [default: L1..L6]")
    ] = None,
    tolerance_s: Annotated[
        float | None, Option(metavar="S", help="Between cameras. [default: 0.02]")
    ] = None,
    delay_s: Annotated[
        str | None, Option(metavar="S", help="Of the stamps: one, or one for each camera.")
    ] = None,
    mode: Annotated[
        str | None, Option(metavar="continuous|rate|still", help="What to keep.")
    ] = None,
    rate_hz: Annotated[float | None, Option(metavar="HZ", help="For modes rate and still.")] = None,
    still_deg: Annotated[float | None, Option(metavar="DEG", help="[default: 0.05]")] = None,
    still_s: Annotated[float | None, Option(metavar="S", help="[default: 0.3]")] = None,
    urdf: Annotated[
        str | None, Option(metavar="FILE", help="[default: the bag's, or ours]")
    ] = None,
    calibration: Annotated[
        list[str] | None,
        Option(metavar="FILES", help="A hand-eye result for each camera. [default: the bag's]"),
    ] = None,
    tcp: Annotated[
        str | None, Option(metavar="FILE", help="A TCP result. [default: the bag's]")
    ] = None,
) -> None:
    """Make a dataset from a bag. A bag of ours brings its own settings and calibration."""
    settings = {k: ",".join(v) if isinstance(v, list) else v for k, v in locals().items()}
    from parol6_capture import extraction, health
    from parol6_cli.progress import progress_display

    with progress_display("messages") as progress:
        result = extraction.extract(**settings, progress=progress)
    print(f"{out} holds {result.samples:,} samples.", *health.summary(result.frames), sep="\n")
