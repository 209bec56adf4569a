"""Writes a C++ model from the body of its log likelihood, and checks summaries against exact values."""

from harness import CliRunner, Json

SAMPLE_COMMAND = ("sample", "run.toml")
# Declaring the few functions in use compiles ten times faster than including <cmath>.
SOURCE_PREAMBLE = """
#include <exception>
extern "C" double exp(double), log(double), log1p(double), fabs(double), floor(double), lgamma(double);
#define NAN __builtin_nan("")
#define INFINITY __builtin_inf()
struct ModelError : std::exception {
  const char* what() const noexcept override { return "the table has no such row"; }
};
static double square(double value) { return value * value; }
"""


def write_inline_model(
    jaunt: CliRunner, body: str, priors: list[str], settings: str = "", definitions: str = ""
) -> None:
    """The parameters are named a, b, c, ... A prior may be followed by further keys: "flat; lower = 0"."""
    function = f'extern "C" double jaunt_log_likelihood(const double* x, const void*) {{ {body} }}\n'
    jaunt.write_file("model.cpp", SOURCE_PREAMBLE + definitions + function)
    entries = []
    for index, prior in enumerate(priors):
        expression, *keys = prior.split("; ")
        fields = [f'name = "{chr(ord("a") + index)}"', f'prior = "{expression}"', *keys]
        entries.append(f"{{ {', '.join(fields)} }}")
    jaunt.write_file(
        "run.toml", f'{settings}\nmodel.source = "model.cpp"\nparameter = [{", ".join(entries)}]\n'
    )


def assert_log_evidence(summary: Json, expected: float, key: str = "log_evidence") -> None:
    """The false-alarm rate is below 1e-4."""
    error = summary[f"{key}_error"]
    assert error < 0.1
    assert abs(summary[key] - expected) < 4 * error + 0.005, f"{summary[key]} +- {error}, expected {expected}"


def assert_moments(summary: Json, mean: float, sd: float, index: int = 0) -> None:
    """The false-alarm rate is below 1e-4."""
    estimate = summary["parameters"][index]
    assert abs(estimate["mean"] - mean) < 4 * estimate["mean_error"] + 0.005 * sd, estimate
    assert abs(estimate["sd"] / sd - 1) < 0.1, estimate
