"""`parol6 verify`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="The dataset's folder.")],
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write it. [default: DIR/report.html]")
    ] = None,
) -> None:
    """Check a dataset's files and labels, and write a report."""
    from parol6_capture import verification

    result = verification.verify(folder, report)
    for check in result.checks:
        print(check)
    print(f"{result.verdict} Report: {result.report}")
    if not result.passed:
        raise Exit(1)
