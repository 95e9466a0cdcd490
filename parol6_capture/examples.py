"""Training examples: a dataset's images, each with its labels as far as they can be known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from parol6_capture import layout
from parol6_capture.annotation import Annotation, annotate, arm_pixels, boxes_around, keypoints
from parol6_capture.encoding import inspect_image
from parol6_capture.png import SIGNATURE
from parol6_capture.reader import Dataset
from parol6_capture.splits import Shares, assign_splits
from parol6_capture.verification.checks import label_errors
from parol6_core.arm.kinematics import Chain
from parol6_core.camera import Camera, Frame, View
from parol6_core.errors import Refusal
from parol6_core.poses import Array, inverse, transform

WRONG_POSE = -2
"""In place of a split, for a sample whose pose disagrees with its joints."""
NO_POSE = (
    "{folder}: the pose or the lens of {camera} is unknown. Run parol6 calibrate hand-eye, then "
    "record or extract again with --calibration."
)


class Model(NamedTuple):
    """The arm's shapes, for a dataset that does not store what the labels need."""

    draw: Callable[[Array], Iterator[Sequence[Frame | None]]]
    """For each of some rows, each camera's depth and mask; None if its pose is unknown."""
    chain: Chain
    exact: bool
    """Whether it draws the dataset's own scene. Otherwise it draws the arm alone."""


ModelLoader = Callable[[Dataset], Model]


def usable_splits(dataset: Dataset, shares: Shares) -> Array:
    """`assign_splits`, with WRONG_POSE, of a dataset that can be trained on."""
    if dataset.manifest and dataset.manifest.spoiled:
        raise Refusal(f"{dataset.folder} cannot be trained on. {dataset.manifest.spoiled}")
    if len(dataset) == 0:
        raise Refusal(f"{dataset.folder} has no samples. Generate or record some first.")
    for camera, shots in enumerate(dataset.shots or ()):
        if (absent := np.isnan(shots[:, 0])).any():
            raise Refusal(
                f"{dataset.folder / layout.shot_table(camera)} has no row for "
                f"{dataset.some(absent)}. Restore the file."
            )
    splits = assign_splits(dataset, shares)
    splits[label_errors(dataset).wrong] = WRONG_POSE
    return splits


def stores(dataset: Dataset, kind: str) -> bool:
    return layout.Stream(0, kind) in dataset.streams


def needs_model(dataset: Dataset) -> bool:
    """Whether keypoint states and boxes take a drawing. A sensor's depth is too rough for them."""
    generated = dataset.manifest is not None and dataset.manifest.source == "generated"
    exact_images = generated and all(stores(dataset, kind) for kind in layout.LABELS)
    return not (dataset.annotated or exact_images)


def lens_of(dataset: Dataset, camera: int, view: View | None) -> Camera | None:
    record = dataset.cameras[camera]
    return view.camera if view else record.intrinsics if record else None


def required_image(dataset: Dataset, row: int, camera: int, kind: str) -> Array:
    if not stores(dataset, kind):
        raise Refusal(
            f"{dataset.folder} has no {kind} images. Generate it with --labels {kind}, or capture "
            "it with their topic."
        )
    image, record = dataset.image(row, camera, kind), dataset.cameras[camera]
    form = {"color": (3, np.uint8), "mask": (2, np.uint8)}.get(kind, (2, np.uint16))
    if image is None or (image.ndim, image.dtype) != form:
        raise _damaged(dataset, row, camera, kind)
    if record and image.shape[1::-1] != record.size:
        raise _damaged(dataset, row, camera, kind)
    return image


def _damaged(dataset: Dataset, row: int, camera: int, kind: str) -> Refusal:
    return Refusal(
        f"{dataset.folder}: the image of id {dataset.ids[row]:.0f} in "
        f"{layout.Stream(camera, kind).folder} is missing, damaged or of another size. Find all "
        "such images with parol6 verify, and restore them."
    )


@dataclass(frozen=True, eq=False)
class Example:
    """One image. What costs time is read or worked out when it is first used."""

    dataset: Dataset
    row: int
    camera: int
    chain: Chain
    q: Array
    """At this image's own instant."""
    T_base_links: Array
    drawn: Frame | None

    @property
    def id(self) -> int:
        return int(self.dataset.ids[self.row])

    @property
    def name(self) -> str:
        return f"{self.id:06d}_{layout.camera_name(self.camera)}"

    @property
    def size(self) -> tuple[int, int]:
        record = self.dataset.cameras[self.camera]
        assert record is not None
        return record.size

    def image(self, kind: str = "color") -> Array:
        return required_image(self.dataset, self.row, self.camera, kind)

    def color_file(self) -> tuple[bytes, str]:
        """The picture as it is stored, and its suffix: png or jpg."""
        content = self.dataset.encoded(self.row, layout.Stream(self.camera, "color")) or b""
        record = self.dataset.cameras[self.camera]
        suffix = "png" if content.startswith(SIGNATURE) else "jpg"
        header = inspect_image(f"{self.name}.{suffix}", content)
        if header is None or (record and header[:2] != record.size):
            raise _damaged(self.dataset, self.row, self.camera, "color")
        return content, suffix

    @cached_property
    def view(self) -> View | None:
        return self.dataset.view(self.row, self.camera)

    @cached_property
    def mask(self) -> Array | None:
        """The stored one, or else the model's."""
        if stores(self.dataset, "mask"):
            return self.image("mask")
        return self.drawn.mask if self.drawn else None

    @cached_property
    def annotation(self) -> Annotation | None:
        if self.dataset.annotated:
            return self.dataset.annotation(self.row, self.camera)
        if self.view is None or (self.drawn is None and needs_model(self.dataset)):
            return None
        depth = self.drawn.depth if self.drawn else self.image("depth")
        frame = Frame(np.empty(0), depth, self.drawn.mask if self.drawn else self.mask)
        labels = annotate(self.chain, self.T_base_links, self.view, frame)
        if self.mask is None or self.mask is frame.mask:
            return labels
        box, oriented_box = boxes_around(arm_pixels(self.mask))
        return replace(labels, box=box, oriented_box=oriented_box)

    def labels(self) -> dict[str, Array]:
        """All that is known beside the images, by the names in docs/training.md."""
        view, own = self.view, self.annotation
        known = {
            "id": np.array(self.id),
            "camera": np.array(self.camera),
            "q": self.q.copy(),
            "T_base_L6": self.T_base_links[-1],
            "T_base_tcp": self.T_base_links[-1] @ self.chain.T_L6_tcp,
        }
        if lens := lens_of(self.dataset, self.camera, view):
            known |= {"K": lens.K, "distortion": np.array(lens.coefficients, float)}
        if view is None:
            return known
        T_camera_base = inverse(view.T_base_camera)
        known["T_base_camera"] = view.T_base_camera
        known["T_camera_links"] = T_camera_base @ self.T_base_links
        if own is None:
            points = transform(T_camera_base, keypoints(self.chain, self.T_base_links))
            return known | {"keypoints_3d": points, "keypoints_2d": view.camera.project(points)}
        return known | {
            "keypoints_3d": own.points,
            "keypoints_2d": own.pixels,
            "keypoint_states": own.states,
            "box": own.box,
            "oriented_box": own.oriented_box,
            "jaw_m": np.array(own.jaw_m),
        }


class Examples:
    """Makes a dataset's examples."""

    def __init__(self, dataset: Dataset, model: Model | None = None) -> None:
        self.dataset, self.model = dataset, model
        self._chain = model.chain if model else dataset.chain
        self._q = [dataset.at_camera(camera).q for camera in range(len(dataset.cameras))]
        dataset.annotation(0, 0)  # Index the tables here, and not once in each forked worker.

    def of(self, rows: Array) -> Iterator[list[Example]]:
        """For each row, one example from each camera."""
        q = np.stack([angles[rows] for angles in self._q], axis=1)
        drawings = self.model.draw(rows) if self.model else repeat([None] * len(self._q))
        for row, *views in zip(rows.tolist(), q, self._chain.link_poses(q), drawings, strict=False):
            yield [
                Example(self.dataset, row, camera, self._chain, *own)
                for camera, own in enumerate(zip(*views, strict=True))
            ]
