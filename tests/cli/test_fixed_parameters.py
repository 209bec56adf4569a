"""Fixed elements reach the model, but are not stored with each point."""

import pytest

from harness import CliRunner


def test_checkpoint_size_is_independent_of_fixed_elements(jaunt: CliRunner) -> None:
    """A tolerance of 4.5 standard errors gives a false-alarm rate of 7e-6."""
    jaunt.write_file(
        "model.c",
        """
        double jaunt_log_likelihood(const double *x, const void *context) {
          return -8 * (x[2000] - x[1999]) * (x[2000] - x[1999]);
        }
        """,
    )
    jaunt.write_file(
        "run.toml",
        """
        ess = 1000
        model.source = "model.c"
        parameter = [{ name = "center", fixed = 1.5, size = 2000 }, { name = "y", prior = "uniform(-4, 6)" }]
        """,
    )
    (estimate,) = jaunt.run_json("sample", "run.toml")["parameters"]
    assert estimate["mean"] == pytest.approx(1.5, abs=4.5 * estimate["mean_error"])
    # The fixed elements of the 512 walkers alone would take 8 MB.
    assert (jaunt.directory / "run.h5.checkpoint").stat().st_size < 3e6
