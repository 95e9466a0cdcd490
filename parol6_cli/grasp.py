"""`parol6 grasp`"""

from pathlib import Path
from typing import Annotated

from typer import Option

_HUB = "Its name on Hugging Face, or a folder."


def grasp(
    color: Annotated[Path, Option(metavar="PNG", help="The colour image.")],
    depth: Annotated[
        Path, Option(metavar="PNG", help="16 bits, in millimetres, aligned to the colour.")
    ],
    camera: Annotated[Path, Option(metavar="YAML", help="ROS camera_info, or a hand-eye result.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The YAML result. A picture goes beside it.")
    ] = Path("grasps.yaml"),
    method: Annotated[str, Option(metavar="NAME", help="cloud or geometric.")] = "cloud",
    classes: Annotated[
        str | None,
        Option(metavar="NAMES", help='What to find, such as "red box,cup". [default: anything]'),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help=f"The OWL-ViT model that finds classes. {_HUB}")
    ] = None,
    segmenter: Annotated[
        str | None, Option(metavar="NAME", help=f"A SAM model for their masks. {_HUB}")
    ] = None,
) -> None:
    """Find objects and grasps in a saved RGB-D frame, and draw them."""
    from parol6_tasks.pick.saved import grasp_saved

    print(grasp_saved(color, depth, camera, out, method, classes, model, segmenter))
