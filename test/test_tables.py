import pytest
from hypothesis import given
from hypothesis import strategies as st

from parol6_core.errors import Refusal
from parol6_core.tables import Table

numbers = st.floats(allow_nan=False, allow_infinity=False)


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = Table(path, ["x", "y"])
    columns = [table.columns.index(name) for name in "xy"]
    return [table.numbers(line, cells, columns) for line, cells in table]


@given(
    values=st.lists(st.lists(numbers, min_size=2, max_size=2), max_size=5),
    separator=st.sampled_from([",", ";", "\t", ", "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "Poses, second try\n\n", "sep=;\n"]),
    header=st.sampled_from([("x", "y"), ("X", "Y "), ('"x"', '"y"')]),
    decimal_comma=st.booleans(),
    trailing=st.booleans(),
)
def test_saved_forms_give_the_clean_values(
    tmp_path_factory, values, separator, newline, title, header, decimal_comma, trailing
):
    mark = "," if decimal_comma and "," not in separator else "."
    lines = [header, *([repr(v).replace(".", mark) for v in row] for row in values), ("", "")]
    text = title + newline.join(separator.join(line) + separator * trailing for line in lines)
    assert read(tmp_path_factory.getbasetemp() / "table.csv", text) == values


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x,z\n1,2", "no column named y"),
        ("", "no column named x, y"),
        ("x,y,X\n1,2,3", "two columns named 'x'"),
        ("x,y\n1,2\n\n3,nan", "line 4, column y: 'nan'"),
        ("x,y\n#N/A,2", "line 2, column x"),
        ("x,y\n1", "line 2, column y"),
        ("x,y\n1,5,2,5", "line 2: 4 values .* decimals with a point"),
        ("x;y\n1.234,5;2", "line 2, column x"),
        ("x,y\n1,2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(Refusal, match=words):
        read(tmp_path / "table.csv", content)
