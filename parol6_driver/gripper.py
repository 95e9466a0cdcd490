"""The tools' actions. The controller jams on one that it does not know, so all are spelt here."""

import time

from parol6_core.arm.tools import Tool
from parol6_core.errors import Refusal
from parol6_driver.controller import Controller
from parol6_driver.protocol import SELECT_TOOL, TOOL_ACTION, Request
from parol6_driver.stream import Reading

_NAMES = {
    "pneumatic": ("PNEUMATIC", "horizontal"),
    "ssg48": ("SSG-48", "finger"),
    "vacuum": ("VACUUM", ""),
}
_JAW_SPEED, _JAW_CURRENT_MA = 0.3, 500
_DWELL_S = 0.3  # A valve's action completes at once, before the air has moved.
_PATIENCE_S = 10.0


def grip(controller: Controller, tool: Tool, opening: float) -> float:
    """The opening reached. A valve has only 0 and 1, and no sensor."""
    if tool not in _NAMES:
        raise Refusal("The cell's file names no gripper. Set its `tool` to the one that is fitted.")
    if not 0 <= opening <= 1:
        raise Refusal(f"The jaws cannot open to {opening}. Give 0 (closed) to 1 (open).")
    name, variant = _NAMES[tool]
    with controller.turn() as status:
        if status.tool != name:
            _act(controller, [SELECT_TOOL, name, variant], 0.0)
            if tool == "ssg48":
                _act(controller, [TOOL_ACTION, name, "calibrate", []], 0.0)
        if tool != "ssg48":
            opens = opening >= 0.5
            _act(controller, [TOOL_ACTION, name, "open" if opens else "close", []], _DWELL_S)
            return float(opens)
        goal = [1 - float(opening), _JAW_SPEED, _JAW_CURRENT_MA]
        _act(controller, [TOOL_ACTION, name, "move", goal], _DWELL_S)
        closure = controller.reading().status.closure
        if closure is None:
            raise Refusal("The gripper reports no position. Check its cable.")
        return 1 - closure


def _act(controller: Controller, request: Request, dwell: float) -> None:
    """Wait until it has completed, and the jaws have then been still for `dwell` seconds."""
    began = changed = time.monotonic()
    closure = 0.0

    def done(reading: Reading, completed: bool) -> bool:
        nonlocal changed, closure
        if (completed and reading.status.tool_failed) or reading.arrived > began + _PATIENCE_S:
            raise Refusal("The gripper has a fault, or does not finish. Check its jaws and cable.")
        position = reading.status.closure or 0.0
        if not completed or abs(position - closure) > 0.01:
            changed, closure = reading.arrived, position
        return completed and reading.arrived >= changed + dwell

    controller.run(request, done)
