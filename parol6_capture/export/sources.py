"""Where a format's labels come from: the dataset, a drawing of the arm, or nowhere."""

from parol6_capture import layout
from parol6_capture.examples import NO_POSE, Examples, ModelLoader, needs_model, stores
from parol6_capture.export.format import Format
from parol6_capture.reader import Dataset
from parol6_core.errors import Refusal


def labelled_examples(
    dataset: Dataset, kind: type[Format], load: ModelLoader | None
) -> tuple[Examples, list[str]]:
    """Examples with all that the format needs, and notes on what is estimated or lacking."""
    masks = stores(dataset, "mask")
    if masks and kind.needs in ("boxes", "masks"):
        return Examples(dataset), []
    generated = dataset.manifest is not None and dataset.manifest.source == "generated"
    if kind.needs == "masks" and not generated:
        raise Refusal(
            f"{dataset.folder} has no masks, and a drawn arm would miss cables and whatever hides "
            "the real one. Capture with masks, or export yolo-obb or yolo-pose."
        )
    unplaced = [n for n in range(len(dataset.cameras)) if dataset.view(0, n) is None]
    notes = []
    if unplaced:
        reason = NO_POSE.format(folder=dataset.folder, camera=layout.camera_name(unplaced[0]))
        if kind.needs:
            raise Refusal(f"{reason} The format webdataset needs neither.")
        notes.append(f"Some images have no keypoints or boxes. {reason}")
    essential = needs_model(dataset) or kind.needs == "masks"
    helpful = kind.uses_masks and not masks
    if len(unplaced) == len(dataset.cameras) or not (essential or helpful):
        return Examples(dataset), notes
    try:
        if load is None:
            raise Refusal(
                f"{dataset.folder} does not store all labels. Pass "
                "model=parol6_sim.redraw.load_model, which draws them."
            )
        model = load(dataset)
    except Refusal as refusal:
        if essential and kind.needs:
            raise
        lacking = "boxes or keypoint states" if essential else "outlines"
        return Examples(dataset), [*notes, f"There are no {lacking}. {refusal}"]
    if not model.exact:
        estimated = "Keypoint states" if masks else "Boxes and keypoint states"
        notes.append(
            f"{estimated} come from a drawing of the arm alone, so they ignore cables, boards and "
            "whatever hides the arm."
        )
    return Examples(dataset, model), notes
