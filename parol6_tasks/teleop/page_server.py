"""A viser server for this machine alone, and for the tabs that know its key.

viser takes a WebSocket from any page. A check of Origin would not do: its client connects to
whatever server the address names and runs that server's scripts, so any site can borrow our origin.
"""

import secrets
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import rich
import viser
from viser._messages import GuiUpdateMessage, RunJavascriptMessage

from parol6_core.errors import Refusal

_HOST = "127.0.0.1"
_POLICY_VIOLATION = 1008


class PageServer(viser.ViserServer):
    """`on_pulse` gets a tab's id and whether its mouse is down, 20 times a second.

    If `port` is taken, the next free one is used.
    """

    def __init__(self, port: int, on_pulse: Callable[[int, bool], None]) -> None:
        if 0 < port < 1024:
            raise Refusal(f"Port {port} is the system's. Give 1024 or more, or 0 for any.")
        with rich.get_console().capture():  # Its banner gives an address without the key.
            super().__init__(_HOST, port, "PAROL6", verbose=False)
        self._path, self._on_pulse = f"/{secrets.token_urlsafe(16)}", on_pulse
        address = f"{_HOST}:{self.get_port()}"
        self.url = f"http://{address}/?websocket=ws://{address}{self._path}"
        self.admitted: set[int] = set()
        """Give controls to these tabs alone: a stranger's first messages may still be read."""
        self._websock_server.on_client_connect(self._admit)

    def request_share_url(self, verbose: bool = True) -> None:
        """Any client may ask for a public tunnel, with or without the button. None is opened."""

    def stop(self) -> None:
        console = rich.get_console()
        quiet, console.quiet = console.quiet, True
        try:
            super().stop()
        finally:
            console.quiet = quiet

    async def _admit(self, tab: Any) -> None:
        socket: Any = self._websock_server._live_connections[tab.client_id]
        if not secrets.compare_digest(ascii(socket.request.path), ascii(self._path)):
            await socket.close(_POLICY_VIOLATION, "Open the address that parol6 teleop printed.")
            return
        self.admitted.add(tab.client_id)
        tab.register_handler(GuiUpdateMessage, self._on_update)
        script = files("parol6_tasks.teleop").joinpath("templates/pulse.js").read_text()
        tab.queue_message(RunJavascriptMessage(script))

    def _on_update(self, tab: int, message: GuiUpdateMessage) -> None:
        if message.uuid == "pulse":
            self._on_pulse(tab, message.updates.get("pressed") is True)
