"""`parol6 export`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from parol6_capture.examples import Model
    from parol6_capture.reader import Dataset


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The dataset's folder.")],
    format: Annotated[
        str,
        Option(metavar="NAME", help="dream, coco, yolo-pose, yolo-seg, yolo-obb or webdataset."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    split: Annotated[
        str, Option(metavar="TRAIN,VAL,TEST", help="Per cent of the samples.")
    ] = "80,10,10",
    tool: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="On a capture's flange: pneumatic, ssg48, vacuum or none. [default: as recorded]",
        ),
    ] = None,
    meshes: Annotated[
        str | None,
        Option(metavar="DIR|builtin|cad", help="To draw missing labels. [default: the dataset's]"),
    ] = None,
    urdf: Annotated[str | None, Option(metavar="FILE", help="Likewise.")] = None,
    workers: Annotated[
        int | None, Option(metavar="W", help="Processes. [default: one for each core]")
    ] = None,
) -> None:
    """Write a dataset in a format that training code reads, split by sample."""
    from parol6_capture import export as exports
    from parol6_cli.progress import progress_display

    def model(dataset: "Dataset") -> "Model":
        from parol6_sim.redraw import load_model

        return load_model(dataset, meshes=meshes, urdf=urdf, tool=tool)

    with progress_display("samples") as progress:
        result = exports.export(
            folder, format, out, shares=split, model=model, workers=workers, progress=progress
        )
    counts = ", ".join(f"{count:,} in {name}" for name, count in result.images.items() if count)
    print(f"{out} holds {sum(result.images.values()):,} images: {counts}.", *result.notes, sep="\n")
