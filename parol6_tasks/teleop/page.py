"""The leader in the browser: a handle on the TCP to drag, and buttons for the jaws."""

import html

import numpy as np
import viser

from parol6_core.devices import Photo
from parol6_core.guard import Guard
from parol6_tasks.teleop.leader import Hand, Workspace
from parol6_tasks.teleop.mouse import Mouse
from parol6_tasks.teleop.page_scene import PageScene, Things
from parol6_tasks.teleop.page_server import PageServer
from parol6_tasks.teleop.pilot import State

VIEW_FROM, VIEW_AT = (0.72, -0.4, 0.5), (0.17, 0.1, 0.14)
HANDLE_M = 0.08
_PERIOD_S = 1 / 30
_OPENINGS = {"Open": 1.0, "Half": 0.5, "Close": 0.0}
_HELP = """<p style="padding: 0 12px; font-size: 13px; opacity: 0.75">
Drag an arrow or a square of the handle. The arm follows while you hold it. Let go, or press Esc,
to stop.<br><br>Inside a green ring, the orange target is drawn towards the object that the camera
found there.<br><br>Drag the background to look around.</p>"""


class Page:
    """`things` gives the simulated bench's. Each tab has a handle of its own."""

    # The handle reports 20 times a second. It is taken at the TCP, which has had the assistance's
    # pull already: the clutch keeps it from being added again.
    workspace = Workspace(smoothing_s=0.05, clutch=True)

    def __init__(self, guard: Guard, port: int, things: Things | None) -> None:
        self._mouse, self._has_jaws = Mouse(), guard.cell.tool != "none"
        self._openings = _OPENINGS if guard.cell.tool == "ssg48" else {"Open": 1.0, "Close": 0.0}
        self._handles: dict[int, viser.TransformControlsHandle] = {}
        self._tcp, self._due = np.zeros(3), 0.0
        self._server = server = PageServer(port, self._mouse.pulse)
        self.url = server.url
        server.initial_camera.position, server.initial_camera.look_at = VIEW_FROM, VIEW_AT
        server.initial_camera.fov = np.radians(45)
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        self._status = server.gui.add_html("", order=0)
        server.gui.add_html(_HELP, order=2)
        self._scene = PageScene(server.scene, guard, things)
        server.on_client_connect(self._welcome)
        server.on_client_disconnect(self._forget)

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def read(self, now: float) -> Hand:
        return self._mouse.hand()

    def show(self, state: State, photo: Photo | None) -> None:
        if state.time < self._due:
            return
        self._due, self._tcp = state.time + _PERIOD_S, state.T_base_tcp[:3, 3].copy()
        if self._handles:
            with self._server.atomic():
                self._scene.draw(state)
                self._status.content = _status(state)
        for tab, handle in list(self._handles.items()):
            if tab != self._mouse.holder:
                handle.position = self._tcp

    # The callbacks are coroutines, which viser runs in order. Plain ones would race in a pool.
    async def _welcome(self, tab: viser.ClientHandle) -> None:
        if tab.client_id not in self._server.admitted:
            return
        handle = tab.scene.add_transform_controls(
            "/handle",
            HANDLE_M,
            line_width=4,
            disable_rotations=True,
            depth_test=False,
            position=self._tcp,
        )

        @handle.on_update
        async def _(event: viser.TransformControlsEvent) -> None:
            if event.phase == "end":
                self._mouse.let_go(tab.client_id)
            else:
                report = self._mouse.take if event.phase == "start" else self._mouse.drag
                report(tab.client_id, np.array(handle.position, float))

        self._handles[tab.client_id] = handle
        if self._has_jaws:
            jaws = tab.gui.add_button_group("Jaws", list(self._openings), order=1)

            @jaws.on_click
            async def _(event: object) -> None:
                self._mouse.ask_jaws(self._openings[jaws.value])

    async def _forget(self, tab: viser.ClientHandle) -> None:
        self._handles.pop(tab.client_id, None)
        self._mouse.leave(tab.client_id)


def _status(state: State) -> str:
    x, y, z = (round(1000 * value) for value in state.T_base_tcp[:3, 3].tolist())
    return (
        '<p style="padding: 0 12px; margin: 4px 0; font-size: 14px; min-height: 5.5em">'
        f"TCP at {x}, {y}, {z} mm<br><b>{html.escape(state.note)}</b></p>"
    )
