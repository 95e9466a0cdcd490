"""Read camN.csv a row at a time: at a million samples it would not fit in memory."""

from array import array
from pathlib import Path

import numpy as np

from parol6_capture import annotation, layout
from parol6_capture.annotation import Annotation
from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.tables import Table

_MAX_BYTES = 4_000 * layout.MAX_SAMPLES


class AnnotationTable:
    """Annotations by the sample's id. `like` has the lens's size and model."""

    def __init__(self, path: Path, like: Camera) -> None:
        names = annotation.columns(like)
        self._table, self._like = Table(path, names, _MAX_BYTES), like
        if self._table.columns[0] != "id":
            raise Refusal(f"{path} does not start with the column id. Restore the file.")
        self._columns = [self._table.columns.index(name) for name in names[1:]]
        self._lines, self._offsets = array("i"), array("q")
        for line, offset, first in self._table.offsets():
            if first.isdecimal() and (sample := int(first)) < layout.MAX_SAMPLES:
                for index in (self._lines, self._offsets):
                    index.extend([0] * (sample + 1 - len(index)))
                self._lines[sample], self._offsets[sample] = line, offset

    def __getitem__(self, sample: int) -> Annotation:
        path, line = self._table.path, self._lines[sample] if 0 <= sample < len(self._lines) else 0
        if not line:
            raise Refusal(f"{path} has no row with id {sample}. Restore the file.")
        values = np.array(self._table.row_at(line, self._offsets[sample], self._columns))
        try:
            with np.errstate(invalid="raise"):
                return Annotation.of_row(values, self._like)
        except (ValueError, FloatingPointError) as error:
            raise Refusal(f"{path}, line {line}: a value is missing. Restore the file.") from error
