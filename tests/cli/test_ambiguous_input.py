"""Tables and edge lists whose numbers, first rows or last rows have more than one interpretation."""

import pytest

from harness import CliRunner

MODEL = """
    #include <jaunt/model.h>
    #include <stdio.h>
    void *jaunt_open(const jaunt_setup *setup) {
      int row_count;
      const double *values = jaunt_column(setup, 0, "y", &row_count);
      FILE *file = fopen("values.txt", "w");
      for (int row = 0; row < row_count; ++row) fprintf(file, "%.17g\\n", values[row]);
      fclose(file);
      return 0;
    }
    double jaunt_log_likelihood(const double *x, const void *context) { return -x[0] * x[0]; }
"""
RUN_FILE = """
    [model]
    source = "model.c"
    data = "table.csv"
    [[parameter]]
    name = "m"
    prior = "normal(0, 1)"
"""


def check_table(jaunt: CliRunner, text: str, expected_status: int = 0) -> str:
    """Runs a model that writes the column y of the table `text` to values.txt. Returns stderr."""
    jaunt.write_file("model.c", MODEL)
    jaunt.write_file("fit.toml", RUN_FILE)
    jaunt.write_file("table.csv", text)
    return jaunt.run("check", "fit.toml", expected_status=expected_status).stderr


@pytest.mark.parametrize(
    ("text", "expected_values"),
    [
        ("host,y\n172.116.100.254,4.125\n172.116.100.253,7.375\n", [4.125, 7.375]),
        ("id;y\n41.200.917;4.125\n41.200.918;7.375\n", [4.125, 7.375]),
        ("id y\n41.200.917 4.125\n41.200.918 7\n", [4.125, 7]),
        ("id;y\na;4.125\nb;7.375.000\n", [4125, 7375000]),
        ("cost;y\n1.200,5;4.125\n3;7\n", [4125, 7]),
        ('cost,y\n"1,200,500","4,125"\n3,7\n', [4125, 7]),
        ("x;y\n1.000;4.125\n2.000;-70.500\n", [4.125, -70.5]),
        (";x;y\n0;5;4.125\n1;6;70.500\n", [4.125, 70.5]),
        ("star y\nNGC7 4\n#NGC1300 5\nNGC12 6\n", [4, 6]),
        ("x,y,note\n2,5,a\n4,6,b\n6,1,all fine\n9,2,c\n", [5, 6, 1, 2]),
        ("x,y,grade\n1,4,low\n2,8,high\n3,6,average\n", [4, 8, 6]),
        ("site,x,y\na,0,5\nb,3,6\nSum:,3,11\n", [5, 6]),
    ],
)
def test_table_values(jaunt: CliRunner, text: str, expected_values: list[float]) -> None:
    check_table(jaunt, text)
    assert [float(line) for line in (jaunt.directory / "values.txt").read_text().split()] == expected_values


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("type,y\nAML,5\nCLL,6\nALL,11\n", "appears to hold the total"),
        ("parish,y\na,5\nb,6\nAll Hallows,11\n", "appears to hold the total"),
        ("film,y\na,5\nb,6\nTotal Eclipse,11\n", "appears to hold the total"),
        ("site,x,y\na,1,5\nb,3,6\nTotal,2,11\n", "appears to hold the total"),
        ("id;y\n41,200,917;4,125\n41,200,918;7,375\n", "is ambiguous"),
        ("id;y\n41.200.917;4.125\n41.200.918;730\n", "is ambiguous"),
        ("x;y\n1,375;4.125\n2,625;7.375\n", "is ambiguous"),
    ],
)
def test_ambiguous_table_is_rejected(jaunt: CliRunner, text: str, expected_message: str) -> None:
    assert expected_message in check_table(jaunt, text, expected_status=2)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("weight_format", [".1f", ".3f"])
def test_default_pandas_header_is_skipped(jaunt: CliRunner, separator: str, weight_format: str) -> None:
    text = f"0 1 2\n5 6 {3:{weight_format}}\n6 7 {4.5:{weight_format}}\n"
    jaunt.write_file("graph.txt", text.replace(" ", separator))
    result = jaunt.run_json("maxcut", "graph.txt")
    assert (result["vertices"], result["edges"], result["cut"]) == (3, 2, 7.5)


@pytest.mark.parametrize("text", ["0\t1\t2\n0\t1\t5\n1\t2\t6\n", "0 1\n0 1\n1 2\n"])
def test_ambiguous_pandas_header_is_rejected(jaunt: CliRunner, text: str) -> None:
    jaunt.write_file("graph.txt", text)
    assert "default header of pandas" in jaunt.run("maxcut", "graph.txt", expected_status=2).stderr


@pytest.mark.parametrize(("text", "expected_cut"), [("0 1\n1 2\n", 2), ("0 1 2\n1 2 4.5\n", 6.5)])
def test_first_edge_from_vertex_zero_is_read(jaunt: CliRunner, text: str, expected_cut: float) -> None:
    jaunt.write_file("graph.txt", text)
    assert jaunt.run_json("maxcut", "graph.txt")["cut"] == expected_cut
