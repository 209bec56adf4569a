"""End-to-end tests of `jaunt maxcut`, `jaunt sdp` and `jaunt embed`."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import CliRunner, drop_timings

# Name: (SDP optimum, best known cut, relative tolerance below that cut).
GSET = {
    "G1": (12083.20, 11624, 0.003),
    "G11": (629.16, 564, 0.006),
    "G14": (3191.57, 3064, 0.003),
    "G22": (14135.94, 13359, 0.003),
    "G43": (7032.22, 6660, 0.003),
    "G48": (6000.00, 6000, 0),
    "G55": (11039.46, 10299, 0.003),
    "G67": (7744.44, 6950, 0.006),
    "G70": (9861.52, 9591, 0.003),
    "G81": (15656.19, 14060, 0.006),
}
DIAGONAL_OPTIMA = {
    "mcp100": 226.1574,
    "mcp500-1": 598.1485,
    "maxG11": 629.1648,
    "maxG32": 1567.640,
    "qpG11": 2448.659,
}
GENERAL_OPTIMA = {"theta1": 23, "theta2": 32.87917, "gpp100": -44.9435}
TRIANGLE = "3 3\n1 2 1\n2 3 1\n1 3 1\n"


def assert_bounds_contain_optimum(
    lower: float, optimum: float, upper: float, gap: float, relative_tolerance: float = 1e-5
) -> None:
    assert lower <= optimum * (1 + relative_tolerance)
    assert optimum * (1 - relative_tolerance) <= upper <= lower * (1 + gap)


def write_random_graph(jaunt: CliRunner, vertex_count: int) -> Path:
    endpoints = np.random.default_rng(1).integers(1, vertex_count + 1, size=(vertex_count * 3 // 2, 2))
    return jaunt.write_file(
        "random.txt",
        f"{vertex_count} {len(endpoints)}\n" + "".join(f"{u} {v} 1\n" for u, v in endpoints.tolist()),
    )


@pytest.mark.parametrize("name", GSET)
def test_gset_bounds_contain_optimum_and_cut_weight_matches(
    jaunt: CliRunner, shared_directory: Path, name: str
) -> None:
    optimum, best_known_cut, cut_tolerance = GSET[name]
    graph = shared_directory / "graphs" / "gset" / f"{name}.txt"
    result = jaunt.run_json("maxcut", graph, "--cut", "cut.txt")
    assert_bounds_contain_optimum(result["relaxation"], optimum, result["upper_bound"], 1e-3)
    sides = dict(np.loadtxt(jaunt.directory / "cut.txt", dtype=int))
    assert len(sides) == result["vertices"]
    assert result["cut"] == sum(
        w for u, v, w in np.loadtxt(graph, skiprows=1, dtype=int) if sides[u] != sides[v]
    )
    assert result["cut"] >= best_known_cut * (1 - cut_tolerance)


@pytest.mark.parametrize(
    ("name", "vertex_count", "edge_count", "optimum"),
    [
        ("ca-GrQc.txt", 5242, 14484, 10079.18),
        ("4elt.graph", 15606, 45878, 34074.7),
        ("G14_utf16.txt", 800, 4694, 3191.57),
        ("test.mgraph", 766, 1314, None),
        ("chesapeake.mtx", 39, 170, None),
        ("homer.col", 561, 1628, None),
    ],
)
def test_published_graph_formats_are_parsed(
    jaunt: CliRunner,
    shared_directory: Path,
    name: str,
    vertex_count: int,
    edge_count: int,
    optimum: float | None,
) -> None:
    result = jaunt.run_json("maxcut", shared_directory / "graphs" / "formats" / name)
    assert (result["vertices"], result["edges"]) == (vertex_count, edge_count)
    if optimum:
        assert_bounds_contain_optimum(result["relaxation"], optimum, result["upper_bound"], 1e-3, 1e-4)


@pytest.mark.parametrize(("method", "gap"), [("auto", 1e-4), ("entropic", 1e-2)])
def test_sdplib_with_diagonal_constraints(
    jaunt: CliRunner, shared_directory: Path, method: str, gap: float
) -> None:
    for name, optimum in DIAGONAL_OPTIMA.items():
        result = jaunt.run_json(
            "sdp",
            shared_directory / "graphs" / "sdplib" / f"{name}.dat-s",
            "--method",
            method,
            "--gap",
            str(gap),
        )
        assert result["feasible"]
        assert_bounds_contain_optimum(result["objective"], optimum, result["upper_bound"], gap, 1e-6)


def test_entropic_method_with_general_constraints(jaunt: CliRunner, shared_directory: Path) -> None:
    directory = shared_directory / "graphs" / "sdplib"
    for name, optimum in GENERAL_OPTIMA.items():
        result = jaunt.run_json("sdp", directory / f"{name}.dat-s", "--method", "entropic")
        assert not result["feasible"]
        assert optimum <= result["upper_bound"] <= optimum + 0.01 * abs(optimum)
    assert "it is not a bound" in jaunt.run("sdp", directory / "theta1.dat-s", "--method", "entropic").stdout
    for name in ("truss1", "infp1", "infd1"):
        assert (
            "no known trace"
            in jaunt.run("sdp", directory / f"{name}.dat-s", "--method", "entropic", expected_status=2).stderr
        )
    assert (
        -8.999996
        <= jaunt.run_json("sdp", directory / "truss1.dat-s", "--method", "entropic", "--trace", "100")[
            "upper_bound"
        ]
        <= -8.9
    )
    assert (
        "is infeasible"
        in jaunt.run(
            "sdp", directory / "infd1.dat-s", "--method", "entropic", "--trace", "100", expected_status=2
        ).stderr
    )
    assert (
        "at its limit"
        in jaunt.run("sdp", directory / "infp1.dat-s", "--method", "entropic", "--trace", "100").stdout
    )


@pytest.mark.parametrize(
    "command", [("maxcut",), ("maxcut", "--method", "entropic"), ("embed", "--clusters", "3", "--beta", "20")]
)
def test_resume_on_different_layouts_gives_same_result(jaunt: CliRunner, command: tuple[str, ...]) -> None:
    arguments = (*command, str(write_random_graph(jaunt, 9000)))
    uninterrupted = jaunt.run_json(*arguments, "--output", "uninterrupted.h5")
    for rank_count, thread_count in ((3, 1), (1, 2), (2, 1)):
        stopped = jaunt.run_json(
            *arguments,
            "--output",
            "run.h5",
            "--max-seconds",
            "0",
            rank_count=rank_count,
            thread_count=thread_count,
            expected_status=75,
        )
        assert not stopped["finished"]
    assert drop_timings(jaunt.run_json(*arguments, "--output", "run.h5", rank_count=2)) == drop_timings(
        uninterrupted
    )
    assert drop_timings(jaunt.run_json("summary", "run.h5")) == drop_timings(uninterrupted)
    with (
        h5py.File(jaunt.directory / "uninterrupted.h5") as expected_file,
        h5py.File(jaunt.directory / "run.h5") as actual_file,
    ):
        assert all(np.array_equal(expected_file[name], actual_file[name]) for name in expected_file)


def test_resume_accepts_smaller_gap_and_rejects_changed_graph(jaunt: CliRunner) -> None:
    arguments = ("maxcut", write_random_graph(jaunt, 500), "--output", "run.h5")
    truncated = jaunt.run_json(*arguments, "--max-iterations", "3", expected_status=3)
    default_gap_result = jaunt.run_json(*arguments)
    small_gap_result = jaunt.run_json(*arguments, "--gap", "1e-5")
    assert not truncated["converged"]
    assert truncated["gap"] > 1e-3 >= default_gap_result["gap"] > 1e-5 >= small_gap_result["gap"]
    write_random_graph(jaunt, 501)
    assert "the problem changed" in jaunt.run(*arguments, expected_status=2).stderr
    assert jaunt.run_json(*arguments, "--fresh")["vertices"] == 501


def test_more_ranks_than_vertices(jaunt: CliRunner) -> None:
    for text, cut in ((TRIANGLE, 2), ("2 0\n", 0)):
        graph = jaunt.write_file("g.txt", text)
        assert jaunt.run_json("maxcut", graph, "--output", "cut.h5", "--fresh", rank_count=4)["cut"] == cut
        assert sum(
            jaunt.run_json("embed", graph, "--clusters", "2", "--output", "e.h5", "--fresh", rank_count=4)[
                "sizes"
            ]
        ) == int(text[0])


def test_vertex_names_are_preserved_verbatim(jaunt: CliRunner) -> None:
    names = ["<b>x", "=1+1", "a/b", "São Paulo", "{0}", "$(id)"]
    edges = ((0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3))
    graph = jaunt.write_file(
        'it\'s a "graph".csv', "from,to\n" + "".join(f"{names[u]},{names[v]}\n" for u, v in edges)
    )
    jaunt.run("embed", graph, "--clusters", "2", "--labels", "my labels", "--output", "e.h5")
    assert (jaunt.directory / "my labels").read_text().splitlines() == [
        f'"{n}" {i // 3}' if " " in n else f"{n} {i // 3}" for i, n in enumerate(names)
    ]
    with h5py.File(jaunt.directory / "e.h5") as file:
        assert bytes(file["vertex_names"][:]).decode().splitlines() == names
        assert file["embedding"].shape == (6, json.loads(file.attrs["summary"])["dimension"])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("maxcut", "incomplete.txt", "--cut", "existing.txt"), "truncated"),
        (("maxcut", "missing.txt"), "cannot open"),
        (("maxcut", "g.txt", "--cut", "g.txt"), "would overwrite"),
        (("maxcut", "g.txt", "--cut", "other.h5.checkpoint"), "reserved for result and checkpoint files"),
        (("maxcut", "g.txt", "--cut", "no/such/directory"), "cannot write"),
        (("maxcut", "g.txt", "--gap", "0"), "gap must be"),
        (("maxcut", "g.txt", "--method", "magic"), "entropic"),
        (("embed", "g.txt", "--clusters", "4"), "the number of clusters"),
        (("sdp", "g.txt"), "an SDPA file must start with"),
    ],
)
def test_invalid_input_is_reported_without_modifying_files(
    jaunt: CliRunner, arguments: tuple[str, ...], expected_message: str
) -> None:
    for name, text in {
        "g.txt": TRIANGLE,
        "incomplete.txt": TRIANGLE[:-6],
        "existing.txt": "existing",
    }.items():
        jaunt.write_file(name, text)
    files_before = jaunt.read_files()
    assert expected_message in jaunt.run(*arguments, "--output", "run.h5", expected_status=2).stderr
    assert jaunt.read_files() == files_before
