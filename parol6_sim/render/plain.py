"""The plain scene through fixed cameras whose lenses distort, which the fast renderer cannot do."""

from collections.abc import Collection, Iterator, Sequence

from parol6_core.arm.body import Body
from parol6_core.camera import Frame, View
from parol6_core.poses import Array
from parol6_sim.render.scene import Scene, SceneRenderer


class PlainRenderer:
    def __init__(self, body: Body, views: Sequence[View], labels: Collection[str] = ()) -> None:
        self._renderer, self._views, self._labels = SceneRenderer(body), views, labels

    def render(self, q: Array) -> Iterator[list[Frame]]:
        """For each row of joint angles (N, 6), one frame from each camera."""
        for scene in map(Scene, q):
            yield [self._renderer.render(scene, view, labels=self._labels) for view in self._views]
