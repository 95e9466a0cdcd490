"""Libraries that only some commands need."""

from importlib import import_module
from typing import Any

from parol6_core.errors import Refusal


def import_extra(module: str, purpose: str) -> Any:
    """A module whose name is also that of its package on PyPI."""
    try:
        return import_module(module)
    except ImportError as error:
        raise Refusal(
            f"{purpose} needs {module}, which cannot be imported. Run: pip install {module}"
        ) from error
