"""Find objects by name, with an open-vocabulary model."""

from parol6_core.errors import Refusal
from parol6_tasks.pick.detection import Detector, detect_by_depth


def detector_for(
    classes: str | None, model: str | None = None, segmenter: str | None = None
) -> Detector:
    """`classes` are names between commas. Without any, the detector needs no model."""
    if classes is None:
        return detect_by_depth
    raise Refusal("Finding objects by name needs a model. Run: pip install torch transformers")
