"""Tables as arguments of built programs."""

import json

import numpy as np
import pytest

SOURCE = """
def main(x: f64[n, d]): return x

@export
def vector(x: f64[n]): return x

@export
def whole(x: i64[n]): return x
"""
NUMBERS = [[1.5, 2], [-3, 4000.25]]


@pytest.fixture(scope="module")
def read(module_dslc):
    """Runs an entry on a table with the given contents."""
    program = module_dslc.build(SOURCE)

    def run(contents, columns="", entry="main"):
        path = program.folder / "data.csv"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return program.run("--entry", entry, f"{path}{columns}")

    return run


def value_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n-3,4000.25",
        "\ufeffx,y\r\n1.5,2\r\n-3,4000.25\r\n",
        "x,y\r1.5,2\r-3,4000.25\r",
        "1.5\t2\n-3\t4000.25\n",
        "  1.5   2\n -3 \t 4.00025e3 \n",
        "1.5, 2\n\u22123, +4000.25\n",
        "sep=;\nx;y\n1,5;2\n-3;4000,25\n",
        "1.5;2\n-3;4000.25\n",
        "1,5\t2\n-3\t4000,25\n",
        '"x","y"\n"1,5","2"\n"-3","4000,25"\n',
        'Sales of 2024,\n,\n"width,\nin cm",y\n1.5,2\n,\n\n-3,4000.25\n',
        "Run 12 of the study\nx y\n1.5 2\n-3 4000.25\n",
        '# a "comment, 1, 2\n1.5,2 # first\n  # 5,6\n-3,4000.25\n',
        "x,y,,\n1.5,2,,\n-3,4000.25,,\n",
        b"Gr\xf6\xdfe;H\xf6he\n1,5;2\n-3;4000,25\n",
    ],
)
def test_layouts(read, text):
    assert value_of(read(text)) == NUMBERS


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('Stock\nname,y,day,x\n"Lee, A",2,2024-01-02,1.5\nB 7,4000.25,,-3\n', ":x,y"),
        ("# x y\n1.5 2\n-3 4000.25\n", ":x,y"),
        (",Unit Price,Y\n0,1.5,2\n1,-3,4000.25\n", ":unit price,y"),
        ("a,A,b\n1.5,0,2\n-3,0,4000.25\n", ":a,b"),
        ("land;2020;2021\nA;1,5;2\nB;-3;4000,25\n", ":2020,2021"),
    ],
)
def test_picked_columns(read, text, columns):
    assert value_of(read(text, columns)) == NUMBERS


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\n3\n",
        "1,2,3\n",
        "Data of 2024\nprice\n1\n\n2\n3\n",
        'Sales\n""\nq1\n1\n2\n3\n',
        "Sales\n\nq1\n1\n2\n3\n",
    ],
)
def test_a_column_or_row_is_a_vector(read, text):
    assert value_of(read(text, entry="vector")) == [1, 2, 3]


def test_long_integers_keep_every_digit(read):
    text = "9007199254740993\n-9223372036854775808\n2.0\n1e3\n"
    assert value_of(read(text, entry="whole")) == [2**53 + 1, -(2**63), 2, 1000]
    assert "row 2, column 1: the value '2.5'" in read("1\n2.5\n", entry="whole").stderr


@pytest.mark.parametrize("form", ["%.18e", "%.15g", "%.3f"])
def test_numbers_round_as_in_python(read, form):
    random = np.random.default_rng(0)
    cells = [form % x for x in random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)]
    assert value_of(read("\n".join(cells), entry="vector")) == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("x,y\n1,2\n3,\n", "", "row 3, column 2: the cell is empty"),
        ("x,y,z\n1,2,\n3,4,\n", "", "row 2, column 3: the cell is empty"),
        ('x\n1\n""\n3\n', "", "row 3, column 1: the cell is empty"),
        ("1,2\n3\n", "", "row 2, column 2: the row has 1 cell, but row 1 has 2"),
        ("1,2\n3,4,5\n6,7\n", "", "row 2, column 3: the row has 3 cells"),
        ("1,abc\n3,4\n", "", "row 1, column 2: 'abc' is not a number"),
        ("x,y\nfoo,bar\n3,4\n", "", "row 2, column 1: 'foo' is not a number"),
        ("1.5x\n2\n", "", "row 1, column 1: '1.5x' is not a number"),
        ("\u20ac1.5\n2\n", "", "row 1, column 1: '\u20ac1.5' is not a number"),
        ("x\n\uff12\n2\n", "", "row 2, column 1: '\uff12' is not a number"),
        ("x\nunknown\n2\n", "", "row 2, column 1: the row is neither a header nor"),
        ("unit price\nO.5\n2\n", "", "row 2, column 1: the row is neither a header nor"),
        ('x\n""\n2\n', "", "row 2, column 1: the row is neither a header nor"),
        ("NA,NA\n3,4\n", "", "row 1, column 1: 'NA' is not a number"),
        ("x\nabout 1.5\n2\n", "", "row 2, column 1: the row is neither a header nor"),
        ("1,2\n#DIV/0!,4\n", "", "row 2, column 1: '#DIV/0!' is not a number"),
        ("1,2\n0x10,4\n", "", "'0x10' is not a number"),
        ("1,2\n3,1e999\n", "", "is too large for f64"),
        ('1,2\n3,"4\n', "", "row 2, column 2: a quote opens here"),
        ("1.234;5\n2.500;6\n", "", "row 1, column 1: '1.234' is ambiguous"),
        ('"1,234",5\n', "", "'1,234' is ambiguous"),
        ("1,5;2\n1.234;6\n", "", "row 2, column 1: '1.234' is ambiguous"),
        (",x\n0,1.5\n", "", "may be an index"),
        ("x,y\n", "", "no rows of numbers"),
        ("", "", "no rows of numbers"),
        ("1,2\n".encode("utf-16"), "", "UTF-16"),
        ("x,y\n1,2\n", ":z", "no column named 'z'; the header has 'x', 'y'"),
        ("1,2\n3,4\n", ":1", "the table has no header"),
        ("1,2\n", ":z", "the table has no header"),
        ("x,x\n1,2\n", ":x", "two columns are named 'x'"),
        ("k,x\na,1\nb,oops\n", ":x", "row 3, column 2 ('x'): 'oops'"),
        ("k,x\na,1\nb,2\nTotal,3\n", ":x", "row 4 is labelled as a total"),
    ],
)
def test_faults_name_the_file_and_place(read, text, columns, message):
    done = read(text, columns)
    assert (done.returncode, done.stdout) == (1, "")
    assert "argument 'x'" in done.stderr and "data.csv" in done.stderr and message in done.stderr
