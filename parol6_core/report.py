"""The frame of every report: one HTML file that needs nothing beside it."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import jinja2

from parol6_core.findings import Check, Status
from parol6_core.poses import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, WARNING = "#3b6ea8", "#c0392b"


@dataclass(frozen=True)
class Picture:
    content: bytes
    caption: str = ""
    media_type: str = "image/png"

    @classmethod
    def of(cls, figure: "Figure", caption: str = "") -> "Picture":
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=100)
        return cls(buffer.getvalue(), caption)

    @classmethod
    def of_image(cls, rgb: Array, caption: str = "") -> "Picture":
        return cls(cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes(), caption, "image/jpeg")

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Section:
    """A heading over any of: a paragraph, a table (first row: header) and pictures."""

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()
    pictures: Sequence[Picture] = ()
    pictures_per_row: int = 1


def report_page(
    title: str, verdict: str, checks: Sequence[Check], sections: Sequence[Section], status: Status
) -> str:
    """All text is escaped, so users' names and paths stay text."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("parol6_core"), autoescape=True)
    template = environment.get_template("report.html")
    return template.render(
        title=title, verdict=verdict, status=status, checks=checks, sections=sections
    )
