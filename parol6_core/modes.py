"""The names of the modes, and which frame carries the camera in each."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from parol6_core.errors import Refusal, choices
from parol6_core.poses import Array, inverse
from parol6_core.results import Mode

SessionMode = Literal[Mode, "tcp"]
Name = TypeVar("Name", bound=str)

MODES: tuple[Mode, ...] = ("eye_to_hand", "eye_in_hand")
SESSION_MODES: tuple[SessionMode, ...] = (*MODES, "tcp")


def spelled(text: object) -> str:
    """A name as the code has it: Eye-in-hand is eye_in_hand."""
    return str(text).lower().replace("-", "_").replace(" ", "_")


def mode_named(text: str, valid: Sequence[Name]) -> Name:
    for mode in valid:
        if mode == spelled(text):
            return mode
    raise Refusal(f"There is no mode '{text}'. {choices(spelled(text), valid)}")


def parents(mode: Mode) -> tuple[str, str]:
    """The frames that carry the camera and the target."""
    return ("base_link", "tool0") if mode == "eye_to_hand" else ("tool0", "base_link")


def carriers(mode: Mode, flanges: Array) -> Array:
    """The poses of the target's parent in the camera's, from those of tool0 in base_link."""
    return flanges if mode == "eye_to_hand" else inverse(flanges)
