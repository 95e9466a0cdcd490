"""The datagrams of the maker's parol6-server, release 0.4.0 and protocol 2. Nothing here does I/O.

Angles are our radians on this side, and the controller's degrees on the wire.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import msgpack
import numpy as np

from parol6_core.arm.controller_angles import from_controller, to_controller
from parol6_core.poses import Array

Request = list[Any]

PING, ANGLES, STOP, HOME, MOVE, SELECT_TOOL, TOOL_ACTION, IS_SIMULATOR = (
    1, 3, 18, 25, 26, 32, 42, 44
)  # fmt: skip
ANSWER_TYPES = {PING: 1, ANGLES: 3, IS_SIMULATOR: 16}
DONE, REFUSED, STATUS, ANSWER = 1, 2, 3, 4

TOP_SPEEDS = np.radians([131.8, 70.3, 99.5, 140.6, 140.6, 151.9])
_LOWER_DEG = np.array([-123.046875, -145.0088, 107.866, -105.46975, -90, 0])
_UPPER_DEG = np.array([123.046875, -3.375, 287.8675, 105.46975, 90, 360])
_ROUNDING_DEG = 0.04
_ACCELERATION = 0.3
_MALFORMED = (ValueError, TypeError, LookupError, OverflowError, msgpack.UnpackException)

_RESET = "Reset it with the maker's software, or restart parol6-server."
_NOT_HOMED = "The arm is not homed. Home it with `parol6 arm home`, or the driver's home service."
_LATCHED = f"The controller's software e-stop is latched. {_RESET}"
_ESTOP = (
    "The e-stop is pressed. Make the cell safe, release it, and confirm again. With "
    "parol6-server 0.4.0, power-cycle the board and home the arm first."
)
_ERRORS = {35: _NOT_HOMED, 50: _LATCHED, 51: _ESTOP}


class Version(Enum):
    RELEASE_0_4 = "0.4.0"
    PROTOCOL_2 = "protocol 2"


@dataclass(frozen=True)
class Reply:
    kind: int
    content: Any
    """An index or None when DONE, a sentence when REFUSED, and a list as an ANSWER."""


@dataclass(frozen=True, eq=False)
class Status:
    q: Array
    homed: bool
    estop: bool
    """Whether the button is pressed."""
    simulator: bool
    accepted: int
    completed: int
    """Indices of queued commands."""
    queued: int
    error: str | None
    tool: str
    tool_failed: bool
    closure: float | None
    """Of the jaws: 0 is open and 1 is closed."""
    latched: bool = False
    """Release 0.4.0 does not show it."""
    sequence: int = 0
    """Release 0.4.0 has none."""

    def fault(self, needs_homing: bool = True) -> str | None:
        """Why the arm must not move, if there is a reason."""
        if self.estop or self.latched:
            return _ESTOP if self.estop else _LATCHED
        return _NOT_HOMED if needs_homing and not self.homed else None


def move(q: Array, speed: float) -> Request:
    """Absolute and unblended. Our limits are rounded, so an angle a hair past one is brought in."""
    degrees = np.degrees(to_controller(q))
    inside = degrees.clip(_LOWER_DEG, _UPPER_DEG)
    degrees = np.where(np.abs(inside - degrees) < _ROUNDING_DEG, inside, degrees)
    return [MOVE, degrees.tolist(), 0.0, float(speed), _ACCELERATION, 0.0, False]


def joints(degrees: Any) -> Array:
    angles = np.array(degrees, float)
    if angles.shape != (6,) or not np.isfinite(angles).all():
        raise ValueError("not six angles")
    return from_controller(np.radians(angles))


def encode(request: Request, version: Version, number: int) -> bytes:
    envelope = number.to_bytes(4, "big") if version is Version.PROTOCOL_2 else b""
    return envelope + bytes(msgpack.packb(request))


def decode_reply(data: bytes, version: Version, number: int) -> Reply | None:
    """None for anything but a well-formed reply to request `number`."""
    try:
        kind, *echo, content = msgpack.unpackb(data)
        if echo != ([number] if version is Version.PROTOCOL_2 else []):
            return None
        if kind == REFUSED:
            return Reply(kind, _sentence(content))
        if kind == ANSWER and content[0] == ANSWER_TYPES[ANGLES]:
            return Reply(kind, [content[0], joints(content[1])])
        if kind == ANSWER:
            return Reply(kind, [content[0], content[1]])
        return Reply(kind, content) if kind == DONE and isinstance(content, int | None) else None
    except _MALFORMED:
        return None


def decode_status(data: bytes, version: Version) -> Status | None:
    """None for anything but a status of that version."""
    try:
        items = msgpack.unpackb(data)
        later: dict[str, Any] = {}
        if items[0] != STATUS:
            return None
        if version is Version.PROTOCOL_2:
            if items[1] != 2:
                return None
            later = {"latched": not items[26], "sequence": int(items[32])}
            del items[1]
        tool = items[17]
        return Status(
            q=joints(items[2]),
            homed=items[24] in (True, 1),
            estop=items[4][4] != 1,
            simulator=bool(items[19]),
            accepted=int(items[23]),
            completed=int(items[11]),
            queued=int(items[14]),
            error=None if items[13] is None else _sentence(items[13]),
            tool=str(tool[0]),
            tool_failed=tool[1] == 3 or bool(tool[4]),
            closure=float(tool[5][0]) if tool[5] else None,
            **later,
        )
    except _MALFORMED:
        return None


def _sentence(error: Any) -> str:
    _, code, title, cause, _, remedy = error[:6]
    theirs = f"The controller reports error {code}, {title}: {str(cause).rstrip('.')}. {remedy}"
    return _ERRORS.get(code, " ".join(theirs.split()))
