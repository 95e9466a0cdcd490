"""Check a dataset, and write its report."""

from dataclasses import dataclass
from pathlib import Path

from parol6_capture import layout
from parol6_capture.reader import open_dataset
from parol6_capture.verification.checks import label_errors, run_checks
from parol6_capture.verification.sections import sections
from parol6_core.errors import Refusal
from parol6_core.files import StrPath, write_text
from parol6_core.findings import Check
from parol6_core.report import report_page


@dataclass(frozen=True)
class Verification:
    checks: list[Check]
    wrong_ids: list[int]
    """The samples whose pose disagrees with their joints."""
    report: Path

    @property
    def passed(self) -> bool:
        return all(check.status != "fail" for check in self.checks)

    @property
    def verdict(self) -> str:
        failed = dict.fromkeys(
            check.name.lower() for check in self.checks if check.status == "fail"
        )
        return f"Failed: {', '.join(failed)}." if failed else "Passed."


def verify(folder: StrPath, report: StrPath | None = None) -> Verification:
    """Check the dataset in `folder`, and write the report, by default to its report.html."""
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise Refusal(f"The report '{report}' is not an HTML file. Give a name that ends in .html.")
    dataset = open_dataset(folder)
    errors = label_errors(dataset)
    result = Verification(
        run_checks(dataset, errors),
        [int(i) for i in dataset.ids[errors.wrong]],
        dataset.folder / layout.REPORT if report is None else Path(report),
    )
    title = f"Dataset {dataset.folder.resolve().name}"
    parts = [*sections(dataset, errors)]
    page = report_page(
        title, result.verdict, result.checks, parts, "pass" if result.passed else "fail"
    )
    try:
        write_text(result.report, page)
    except Refusal as refusal:
        raise Refusal(f"{result.verdict} {refusal} --report FILE writes it elsewhere.") from refusal
    return result
