"""A finding of a verification or a diagnosis."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "fail", "note"]


@dataclass(frozen=True)
class Check:
    """A `note` is reported and not judged."""

    name: str
    status: Status
    detail: str

    def __str__(self) -> str:
        return f"{self.status:4}  {self.name}: {self.detail}"
