"""Draw the depth and the mask that a dataset did not store, so that it can be labelled."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import get_args

import numpy as np

from parol6_capture import layout
from parol6_capture.annotation import JAW_LABELS
from parol6_capture.examples import Model
from parol6_capture.manifest import Manifest
from parol6_capture.reader import Dataset
from parol6_core.arm.body import Body, load_body
from parol6_core.arm.mesh import shape_mesh
from parol6_core.arm.tools import Tool, swept_jaws, with_tool
from parol6_core.arm.urdf import Shape, load_chain
from parol6_core.camera import Frame
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath
from parol6_core.poses import Array, pose
from parol6_sim.recipe import RENDERER_REVISION, make_renderer

_TOOLS = {name: name for name in get_args(Tool)}
_NEAR_M, _FAR_M = 0.01, 20.0
_SAME_ROBOT = 1e-3


def load_model(
    dataset: Dataset,
    *,
    meshes: StrPath | None = None,
    urdf: StrPath | None = None,
    tool: str | None = None,
) -> Model:
    """A generated dataset names its shapes, and `meshes` and `urdf` say where they have moved.

    A capture does not, so it needs the `tool` that was on the flange, unless it recorded that.
    """
    manifest = dataset.manifest
    if manifest and manifest.source == "generated":
        return _own_scene(dataset, manifest, meshes, urdf)
    tool = tool or (manifest.config.get("tool") if manifest else "pneumatic")
    if tool is None:
        raise Refusal(
            f"{dataset.folder} is a capture, and does not say what was on the flange, which the "
            f"arm's outline includes. Add --tool with one of: {', '.join(_TOOLS)}."
        )
    if (name := _TOOLS.get(tool.lower().replace("-", ""))) is None:
        raise Refusal(f"There is no tool '{tool}'. {choices(tool, _TOOLS)}")
    return _arm_alone(dataset, load_body(meshes or "auto", urdf), name)


def _own_scene(
    dataset: Dataset, manifest: Manifest, meshes: StrPath | None, urdf: StrPath | None
) -> Model:
    config, again = manifest.config, "generate the dataset again with --labels depth,mask"
    if config.get("randomize") or config.get("tool") == "ssg48":
        raise Refusal(f"{dataset.folder} has no masks of its changing scene. To get them, {again}.")
    if manifest.renderer_revision != RENDERER_REVISION:
        raise Refusal(
            f"{dataset.folder} has no keypoints, and another release drew it. To get them, {again}."
        )
    for source in [meshes] if meshes else [config.get("meshes", "auto"), "builtin", "cad"]:
        with suppress(*([] if meshes or urdf else [Refusal])):
            body = load_body(source, urdf or config.get("urdf"))
            body = with_tool(body, config.get("tool") or "pneumatic")
            if manifest.geometry and body.digest == manifest.geometry.sha256:
                break
    else:
        raise Refusal(
            f"{dataset.folder} was drawn with shapes that are not at hand, and labelling it takes "
            f"the same ones. Give them with --meshes or --urdf, or {again}."
        )
    views = [view for record in manifest.cameras if (view := record.view)]
    kind = config.get("renderer", "fast")
    renderer = make_renderer(kind, _with_chain(body, dataset), views, layout.LABELS)
    return Model(lambda rows: renderer.render(dataset.q[rows]), dataset.chain, exact=True)


def _arm_alone(dataset: Dataset, body: Body, tool: Tool) -> Model:
    from parol6_sim.render.scene import Material, Scene, SceneRenderer, Thing

    probe = np.ones(6)
    if np.abs(body.chain.link_poses(probe) - dataset.chain.link_poses(probe)).max() > _SAME_ROBOT:
        raise Refusal(
            f"{dataset.folder} was labelled with another robot description, whose links would be "
            "drawn out of place. Give that file with --urdf."
        )
    body = with_tool(_with_chain(body, dataset), tool)
    # A TCP that was measured or described holds. Our URDF's only stands for the pneumatic gripper.
    usual = np.allclose(dataset.chain.T_L6_tcp, load_chain().T_L6_tcp)
    chain, renderer = body.chain if usual else dataset.chain, SceneRenderer(body)
    size, centre = swept_jaws()
    jaws = shape_mesh(Shape("box", size, pose(np.eye(3), centre)))
    angles = [dataset.at_camera(camera).q for camera in range(len(dataset.cameras))]

    def picture(row: int, camera: int) -> Frame | None:
        if (view := dataset.view(row, camera)) is None:
            return None
        q, things = angles[camera][row], []
        if tool == "ssg48":
            things = [Thing(jaws, chain.forward(q, "tool0"), Material(), label=JAW_LABELS[0])]
        view = replace(view, near=max(view.near, _NEAR_M), far=min(view.far, _FAR_M))
        return renderer.render(Scene(q, things, floor=None, lights=()), view)

    def draw(rows: Array) -> Iterator[list[Frame | None]]:
        return ([picture(row, camera) for camera in range(len(angles))] for row in rows.tolist())

    return Model(draw, chain, exact=False)


def _with_chain(body: Body, dataset: Dataset) -> Body:
    return replace(body, description=replace(body.description, chain=dataset.chain))
