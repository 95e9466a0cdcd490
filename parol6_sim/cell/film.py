"""An animation of the bench, as an onlooker sees it."""

from pathlib import Path

import numpy as np
from PIL import Image

from parol6_core.camera import Camera, View
from parol6_core.files import replacing
from parol6_core.poses import look_at
from parol6_sim.cell.bench import Bench
from parol6_sim.cell.world import TABLE
from parol6_sim.dynamics import RATE_HZ
from parol6_sim.render.scene import Scene, SceneRenderer, Sensor

_VIEW = View(
    Camera(480, 360, 470.0, 470.0, 239.5, 179.5),
    look_at((0.74, -0.17, 0.5), (0.14, 0.05, 0.13), (0, 0, 1)),
    0.02,
    5.0,
)
_FRAME_MS, _PAUSE_MS, _MOST_FRAMES, _COLORS = 80, 900, 160, 128


class Film:
    """It follows the bench from now on. A long run is shown faster, so the file stays small."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._steps, self._stride = bench, 0, RATE_HZ * _FRAME_MS // 1000
        self._scenes = [self._scene()]
        bench.on_step = self._on_step

    def write(self, path: Path) -> None:
        """As a GIF. All frames share one palette, so that what stands still takes no room."""
        renderer, rng = SceneRenderer(self._bench.sim.solids.body), np.random.default_rng(0)
        colors = [
            renderer.render(scene, _VIEW, Sensor(samples=2), (), rng).color
            for scene in [*self._scenes, self._scene()]
        ]
        some = Image.fromarray(np.vstack(colors[:: len(colors) // 8 + 1]))
        palette = some.quantize(_COLORS, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *others = (
            Image.fromarray(color).quantize(palette=palette, dither=Image.Dither.NONE)
            for color in colors
        )
        durations = [*[_FRAME_MS] * len(others), _PAUSE_MS]
        with replacing(path) as scratch:
            first.save(
                scratch, "GIF", save_all=True, append_images=others, duration=durations, loop=0
            )

    def _scene(self) -> Scene:
        bench = self._bench
        return Scene(bench.physics.q, bench.things(), floor=TABLE, floor_z=bench.sim.cell.table_z_m)

    def _on_step(self) -> None:
        self._steps += 1
        if self._steps % self._stride == 0:
            self._scenes.append(self._scene())
        if len(self._scenes) > _MOST_FRAMES:
            self._scenes, self._stride = self._scenes[::2], 2 * self._stride
