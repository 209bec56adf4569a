"""The command line, C++, Python and ArviZ agree."""

import ctypes
import json
import subprocess

import arviz
import numpy as np
import pytest
from scipy import sparse

import jaunt
from harness import PROGRAM, ROOT, CliRunner, drop_timings

MODEL_SOURCE = """
    #include <math.h>
    double jaunt_log_likelihood(const double *x, const void *context) {
      return -8 * pow(x[0] * x[0] - 4, 2) + 0.2 * x[0] - 2 * pow(x[1] - x[0], 2) - pow(x[2] - 1, 2);
    }
"""
RUN_FILE = """
    seed = 5
    [model]
    library = "model.so"
    [[parameter]]
    name = "a"
    prior = "uniform(-5, 5)"
    [[parameter]]
    name = "v"
    prior = "normal(0, 3)"
    size = 2
"""
PRIORS = {"a": "uniform(-5, 5)", "v": jaunt.Parameter("normal(0, 3)", size=2)}
CALLER_SOURCE = """
    #include <cstdio>
    #include <jaunt/jaunt.hpp>
    extern "C" double jaunt_log_likelihood(const double*, const void*);
    int main() {
      const auto model = [](std::span<const double> x) { return jaunt_log_likelihood(x.data(), nullptr); };
      std::puts(jaunt::sample(model, {{"a", "uniform(-5, 5)"}, {"v", "normal(0, 3)", 2}}, {.seed = 5},
                              {.output = "cpp.h5"}).json.c_str());
    }
"""


@pytest.fixture
def compiled_cli(cli: CliRunner) -> CliRunner:
    cli.write_file("run.toml", RUN_FILE)
    subprocess.run(
        ["cc", "-shared", "-fPIC", cli.write_file("model.c", MODEL_SOURCE), "-lm", "-o", "model.so"],
        check=True,
    )
    return cli


def test_same_likelihood_and_seed_give_identical_results_in_every_interface(compiled_cli: CliRunner):
    expected = drop_timings(compiled_cli.run_json("sample", "run.toml", thread_count=2))
    draws = jaunt.load("run.h5").draws
    assert expected["converged"] and len(expected["modes"]) == 2

    library, build_directory = compiled_cli.directory / "model.so", PROGRAM.parent
    flags = [
        "-std=c++23",
        "-DOMPI_SKIP_MPICXX",
        f"-I{ROOT}/include",
        f"-L{build_directory}",
        f"-Wl,-rpath,{build_directory}",
    ]
    subprocess.run(
        ["mpicxx", compiled_cli.write_file("caller.cpp", CALLER_SOURCE), library, *flags, "-ljaunt"],
        check=True,
    )
    assert drop_timings(json.loads(compiled_cli.run(program="./a.out").stdout)) == expected
    np.testing.assert_array_equal(jaunt.load("cpp.h5").draws, draws)

    function = ctypes.CDLL(str(library)).jaunt_log_likelihood
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_char_p, ctypes.c_void_p]
    for posterior in (
        jaunt.sample(jaunt.Compiled(library="model.so"), PRIORS, seed=5),
        jaunt.sample(lambda x: function(x.tobytes(), None), PRIORS, seed=5),
        jaunt.sample("run.toml", output="python.h5"),
    ):
        assert drop_timings(posterior.summary) == expected
        np.testing.assert_array_equal(posterior.draws, draws)
    assert drop_timings(jaunt.sample("run.toml", seed=6, output="other.h5").summary) != expected


def test_source_gets_its_options_and_data_from_a_file_or_from_memory(cli: CliRunner):
    source = cli.write_file(
        'it\'s a "model" $x.c',
        """
        #include <jaunt/model.h>
        static double center;
        void *jaunt_open(const jaunt_setup *setup) {
          center = jaunt_column(setup, 0, "y", 0)[1] + jaunt_number(setup, "shift", 0);
          return 0;
        }
        double jaunt_log_likelihood(const double *x, const void *c) {
          return -(x[0] - center) * (x[0] - center);
        }
        """,
    )
    for data in (cli.write_file("table.csv", "y\n1\n2\n"), {"y": [1, 2]}, {"only": {"y": np.array([1, 2])}}):
        model = jaunt.Compiled(source, data=data, options={"shift": 3})
        (estimate,) = jaunt.sample(model, {"a": "uniform(-20, 20)"}).summary["parameters"]
        assert abs(estimate["mean"] - 5) < 5 * estimate["mean_error"] < 0.1


@pytest.mark.parametrize("move", ["teleport", "random-walk"])
def test_arviz_reads_result_and_confirms_convergence(cli: CliRunner, move: str):
    posterior = jaunt.sample(jaunt.Compiled(builtin="gauss-4"), move=move, output="run.h5")
    data = arviz.from_netcdf("run.h5")
    assert posterior.converged
    assert arviz.rhat(data).to_array().max() < 1.01
    # ArviZ's ESS estimate has a standard error of a few percent at this chain length.
    min_ess = float(arviz.ess(data, method="mean").to_array().min())
    assert min_ess == pytest.approx(posterior.summary["draws_ess"], rel=0.25)
    for group in ("posterior", "sample_stats"):
        assert posterior.to_arviz()[group].equals(data[group])


def test_arviz_rhat_is_high_for_unconverged_run(cli: CliRunner):
    model = jaunt.Compiled(builtin="mixture-4")
    posterior = jaunt.sample(model, move="random-walk", walkers=8, sweeps=2000, output="run.h5")
    assert not posterior.converged
    assert arviz.rhat(arviz.from_netcdf("run.h5")).to_array().max() > 1.05


def test_graph_results_match_command_line(cli: CliRunner):
    rng = np.random.default_rng(0)
    block = np.arange(90) // 30
    upper = sparse.coo_array(np.triu(rng.random((90, 90)) < 0.02 + 0.5 * (block == block[:, None]), 1))
    cli.write_file(
        "graph",
        f"90 {upper.nnz}\n" + "".join(f"{i + 1} {j + 1} 1\n" for i, j in zip(*upper.nonzero(), strict=True)),
    )
    expected = drop_timings(cli.run_json("maxcut", "graph", "--seed", "3"))
    for matrix in (
        upper,
        upper.T,
        sparse.csr_matrix(upper + upper.T),
        (upper + upper.T).toarray() + np.eye(90),
    ):
        cut = jaunt.maxcut(matrix, seed=3)
        assert drop_timings(cut.summary) == expected
        assert np.sum(cut.sides[upper.row] != cut.sides[upper.col]) == cut.cut

    clusters = jaunt.embed(upper, 3)
    assert drop_timings(clusters.summary) == drop_timings(cli.run_json("embed", "graph", "--clusters", "3"))
    np.testing.assert_array_equal(clusters.labels, block)
    assert clusters.coordinates.shape == (90, clusters.summary["dimension"])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [([[0, 1], [2, 0]], "symmetric"), ([[0, 1, 0], [1, 0, 0]], "square"), ([[0, np.nan], [0, 0]], "finite")],
)
def test_invalid_weight_matrix_is_rejected(matrix, message):
    with pytest.raises(jaunt.InputError, match=message):
        jaunt.maxcut(np.array(matrix))
