"""A job on a worker of a cluster, which first proves that it makes the coordinator's dataset."""

import hashlib
import pickle
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from parol6_capture.manifest import Manifest
from parol6_capture.staging import Staging
from parol6_core.arm.body import MESH_CHOICES
from parol6_core.errors import Refusal
from parol6_sim.config import Config
from parol6_sim.jobs import Done, Job, Maker, first_sample
from parol6_sim.recipe import Recipe, prepare

_LIBRARIES = ("numpy", "scipy", "numba", "cv2", "isal", "pydantic")
_RUNS_KEPT = 4
# PyBullet's clients and the renderers' buffers must never be used by two threads at once.
_one_at_a_time = threading.Lock()


def _source_digest() -> str:
    digest, root = hashlib.sha256(), Path(__file__).parents[1]
    for package in ("parol6_core", "parol6_capture", "parol6_sim"):
        for path in sorted((root / package).rglob("[!.]*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


_SOURCE = _source_digest()  # On import: a worker keeps running its code after an upgrade.


class Order(NamedTuple):
    """What comes with every job of a run."""

    versions: tuple[tuple[str, str], ...]
    setup: bytes
    """A pickled _Setup, which only a worker of the same versions can be trusted to read."""


@dataclass(frozen=True)
class _Setup:
    config: Config
    manifest: Manifest
    staging: Staging
    first_sample: str


def order_of(recipe: Recipe, staging: Staging) -> Order:
    """With absolute paths, and with the geometry that `meshes: auto` chose here."""
    given = {key: recipe.manifest.config.get(key) for key in ("meshes", "urdf", "photos")}
    paths = {
        key: path
        if path is None or (key == "meshes" and path in MESH_CHOICES)
        else str(Path(path).expanduser().absolute())
        for key, path in given.items()
    }
    libraries = _LIBRARIES + (("h5py",) if recipe.manifest.shard_samples else ())
    config = recipe.config.model_copy(update=paths)
    return Order(
        tuple((name, _version(name)) for name in ("parol6_sim", *libraries)),
        pickle.dumps(_Setup(config, recipe.manifest, staging, _digest(recipe))),
    )


def rehearse(order: Order) -> None:
    """Refuse as a job would, before the dataset's folder exists."""
    with _turn():
        _accepted(order)


def work(order: Order, job: Job) -> tuple[Done, bool]:
    """Also whether this worker gives the first sample exactly the coordinator's bytes."""
    with _turn():
        maker, staging, exact = _accepted(order)
        staging.require_open()
        return maker(job), exact


@contextmanager
def _turn() -> Iterator[None]:
    try:
        with _one_at_a_time:
            yield
    except Refusal as refusal:
        raise Refusal(f"A worker on {platform.node()}: {refusal}") from None


@lru_cache(_RUNS_KEPT)
def _accepted(order: Order) -> tuple[Maker, Staging, bool]:
    for name, wanted in order.versions:
        if (own := _version(name)) != wanted:
            raise Refusal(
                f"It runs {name} {own}, and this run has {wanted}. Install the same on every "
                "machine, and restart the workers."
            )
    setup: _Setup = pickle.loads(order.setup)
    recipe = prepare(setup.config)
    if difference := recipe.manifest.difference(setup.manifest):
        raise Refusal(
            f"It would make another dataset, with {difference}. Give every machine the same "
            "meshes, URDF and photographs, under the same paths."
        )
    maker = Maker(recipe, setup.staging.path.parent, setup.staging)
    return maker, setup.staging, _digest(recipe) == setup.first_sample


def _version(name: str) -> str:
    try:
        return _SOURCE if name == "parol6_sim" else str(import_module(name).__version__)
    except ImportError:
        return "(not installed)"


def _digest(recipe: Recipe) -> str:
    images, rows = first_sample(recipe)
    return hashlib.sha256(b"".join(images) + "".join(rows).encode()).hexdigest()
