"""The frame of every report: one HTML file that needs nothing beside it."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from parol6_core.files import write_bytes
from parol6_core.findings import Check

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def write_report(
    path: Path, title: str, verdict: str, checks: Sequence[Check], sections: Sequence[Section]
) -> None:
    """Write the page. All text is escaped, so users' names and paths stay text."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("parol6_core"), autoescape=True)
    page = environment.get_template("report.html").render(
        title=title,
        verdict=verdict,
        status="fail" if any(check.status == "fail" for check in checks) else "pass",
        checks=checks,
        sections=sections,
    )
    write_bytes(path, page.encode(errors="replace"))
