"""The one reader of CSV tables, as programs, people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from parol6_core.errors import Refusal

MAX_TABLE_BYTES = 2_000_000_000
MAX_TITLE_LINES = 20
SEPARATORS = ",;\t|"
_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}
_TIME_UNITS = {"s": 1.0, "ms": 0.001}
_UNITS |= _TIME_UNITS
_WITH_UNIT = re.compile(rf"(\w+?)[_ (\[]+({'|'.join(_UNITS)})[)\]]?")


class Table:
    """A table whose header is the first line that names the `required` columns.

    Names are matched in lower case, and "a|b" requires either. A unit after a name, as in x_mm or
    j1 (deg), is taken off, and the column's numbers come in SI units. Empty rows and lines that
    start with "# " are skipped.
    """

    def __init__(
        self, path: Path, required: Sequence[str], max_bytes: int = MAX_TABLE_BYTES
    ) -> None:
        self.path, self._max_bytes = path, max_bytes
        self.header_line, self.separator, header = self._find_header(required)
        self.columns, self._factors = [name for name, _ in header], [unit for _, unit in header]
        for name in filter(None, self.columns):
            if self.columns.count(name) > 1:
                raise Refusal(f"{path} has two columns named '{name}'. Remove one.")

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells, one cell for each column."""
        lines = islice(self._lines(), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        width = len(self.columns)
        try:
            for row in reader:
                line = self.header_line + reader.line_num
                cells = [cell.strip() for cell in row]
                if not any(cells) or re.match(r"#(\s|$)", cells[0]):
                    continue
                if any(cells[width:]):
                    raise Refusal(
                        f"{self.path}, line {line}: {len(cells)} values stand under {width} "
                        "columns. Remove the extra ones, and write decimals with a point."
                    )
                yield line, cells[:width] + [""] * (width - len(cells))
        except csv.Error as error:
            line = self.header_line + reader.line_num
            raise Refusal(f"{self.path}, line {line}: {error}. Correct that line.") from error

    def numbers(self, line: int, cells: list[str], columns: Sequence[int]) -> list[float]:
        """Finite values. A comma is the decimal mark where it is not the separator."""
        return [self._number(line, cells, column) for column in columns]

    def offsets(self) -> Iterator[tuple[int, int, str]]:
        """For a table of numbers: each row's line number, place in the file, and first cell."""
        offset = 0
        with self.path.open("rb") as file:
            for line, content in enumerate(file, start=1):
                first = content.partition(self.separator.encode())[0].strip(b' "\r\n')
                if line > self.header_line and first[:1].isdigit():
                    yield line, offset, first.decode(errors="replace")
                offset += len(content)

    def row_at(self, line: int, offset: int, columns: Sequence[int]) -> list[float]:
        """The numbers of one of those rows, among which `nan` and an empty cell are allowed."""
        with self.path.open("rb") as file:
            file.seek(offset)
            cells = file.readline().decode(errors="replace").replace('"', "").split(self.separator)
        if len(cells) <= max(columns):
            raise Refusal(f"{self.path}, line {line}: the row is cut short. Restore the file.")
        return [
            math.nan
            if cells[column].strip().lower() in ("nan", "")
            else self._number(line, cells, column)
            for column in columns
        ]

    def _number(self, line: int, cells: list[str], column: int) -> float:
        text = cells[column].replace("\N{MINUS SIGN}", "-")
        try:
            value = float(text if self.separator == "," else text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise Refusal(
                f"{self.path}, line {line}, column {self.columns[column]}: "
                f"{cells[column][:40]!r} is not a number. Correct it, or remove the row."
            )
        return value * self._factors[column]

    def _lines(self) -> Iterator[str]:
        try:
            if self.path.stat().st_size > self._max_bytes:
                limit = f"{self._max_bytes / 1e9:g} GB"
                raise Refusal(f"{self.path} is larger than the limit of {limit}. Split it.")
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                yield from file
        except UnicodeDecodeError as error:
            raise Refusal(f"{self.path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
        except OSError as error:
            raise Refusal(f"Cannot read {self.path}: {error.strerror}. Check the path.") from error

    def _find_header(self, required: Sequence[str]) -> tuple[int, str, list[tuple[str, float]]]:
        fewest_missing = list(required)
        for number, line in enumerate(islice(self._lines(), MAX_TITLE_LINES + 1), start=1):
            for separator in SEPARATORS:
                header = [_name_and_unit(cell) for cell in line.split(separator)]
                names = {name for name, _ in header}
                missing = [name for name in required if names.isdisjoint(name.split("|"))]
                if not missing:
                    return number, separator, header
                fewest_missing = min(fewest_missing, missing, key=len)
        lacking, wanted = (", ".join(n).replace("|", " or ") for n in (fewest_missing, required))
        raise Refusal(f"{self.path} has no column named {lacking}. Its header needs {wanted}.")


def _name_and_unit(cell: str) -> tuple[str, float]:
    name = cell.strip().strip("\"'# ").lower()
    match = _WITH_UNIT.fullmatch(name)
    if match is None or (match[2] in _TIME_UNITS and match[1] != "t"):  # As in our own time_s.
        return name, 1.0
    return match[1], _UNITS[match[2]]
