"""Checked settings: pydantic models whose errors name the file, the field and the fix."""

import math
import reprlib
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from parol6_core.errors import Refusal, choices

Model = TypeVar("Model", bound=BaseModel)
Vector = tuple[float, float, float]
TOPIC_PATTERN = r"^(/[A-Za-z_][A-Za-z0-9_]*)+$"
Topic = Annotated[str, Field(pattern=TOPIC_PATTERN)]


def _has_a_rotation(row: list[float]) -> list[float]:
    if abs(math.hypot(*row[3:]) - 1) > 1e-3:
        raise ValueError("its quaternion does not have length 1. Give x, y, z, qx, qy, qz, qw.")
    return row


PoseRow = Annotated[list[float], Field(min_length=7, max_length=7), AfterValidator(_has_a_rotation)]


def lower_keys(values: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in values.items()}


class Schema(BaseModel):
    """A frozen group of settings. Keys may come in any letter case; unknown ones are refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = lower_keys(values)
        for key, value in values.items():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {choices(key, cls.model_fields)}")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"'{key}' is not a switch. Give it a value, not {value}.")
            if isinstance(value, float) and cls.model_fields[key].annotation is int:
                raise ValueError(f"'{key}' reads as {value:g}. Give a whole number, with no point.")
        return values


def checked(model: type[Model], values: Any, source: object, field: str = "") -> Model:
    """Validate `values`, which stand at `field` in `source`, or refuse at the first fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        steps = [f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in fault["loc"]]
        where = (field + "".join(steps)).lstrip(".")
        if fault["type"] == "value_error":
            problem = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            problem = "a value is missing. Add it."
        else:
            wanted = fault["msg"].split(", unable")[0].replace("Input should", "It should")
            wanted = wanted.replace("tuple", "list").replace("Tuple", "The list")
            wanted = wanted.split(" or instance of")[0].replace(" after validation", "")
            problem = f"{reprlib.repr(fault['input'])} does not fit. {wanted}."
        raise Refusal(": ".join(filter(None, [str(source), where, problem]))) from error
