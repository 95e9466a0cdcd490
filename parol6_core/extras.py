"""Libraries that only some commands need."""

from importlib import import_module
from typing import Any

from parol6_core.errors import Refusal


def import_extra(module: str, purpose: str, packages: str | None = None) -> Any:
    """`packages` is what pip should install, if that is more than one named like the module."""
    try:
        return import_module(module)
    except ImportError as error:
        raise Refusal(
            f"{purpose} needs {module}, which cannot be imported. "
            f"Run: pip install {packages or module}"
        ) from error
