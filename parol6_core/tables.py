"""The one reader of CSV tables, as programs, people and spreadsheets save them."""

import csv
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from parol6_core.errors import Refusal

MAX_TABLE_BYTES = 2_000_000_000
MAX_TITLE_LINES = 20
SEPARATORS = ",;\t|"


class Table:
    """A table whose header is the first line that names the `required` columns.

    Names are matched in lower case. Empty rows and lines that start with # are skipped.
    """

    def __init__(self, path: Path, required: Sequence[str]) -> None:
        self.path = path
        self.header_line, self.separator, self.columns = self._find_header(required)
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
                if not any(cells) or cells[0].startswith("#"):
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
        return value

    def _lines(self) -> Iterator[str]:
        try:
            if self.path.stat().st_size > MAX_TABLE_BYTES:
                limit = f"{MAX_TABLE_BYTES / 1e9:g} GB"
                raise Refusal(f"{self.path} is larger than the limit of {limit}. Split it.")
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                yield from file
        except UnicodeDecodeError as error:
            raise Refusal(f"{self.path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
        except OSError as error:
            raise Refusal(f"Cannot read {self.path}: {error.strerror}. Check the path.") from error

    def _find_header(self, required: Sequence[str]) -> tuple[int, str, list[str]]:
        fewest_missing = list(required)
        for number, line in enumerate(islice(self._lines(), MAX_TITLE_LINES + 1), start=1):
            for separator in SEPARATORS:
                names = [name.strip().strip("\"' ").lower() for name in line.split(separator)]
                missing = [name for name in required if name not in names]
                if not missing:
                    return number, separator, names
                fewest_missing = min(fewest_missing, missing, key=len)
        raise Refusal(
            f"{self.path} has no column named {', '.join(fewest_missing)}. "
            f"Its header should name {','.join(required)}."
        )
