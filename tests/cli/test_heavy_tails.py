"""The summary says when a parameter's moments may not exist."""

import pytest

from harness import CliRunner
from inline_model import SAMPLE_COMMAND, write_inline_model


def list_heavy_names(jaunt: CliRunner) -> list[str]:
    notes = jaunt.run_json(*SAMPLE_COMMAND)["notes"]
    return [note.split()[0] for note in notes if "heavy tails" in note]


@pytest.mark.parametrize("degrees", [1, 1.7])
def test_student_t_without_variance_is_named(jaunt: CliRunner, degrees: float) -> None:
    """Each tail's shape is 3 standard errors above the threshold, and the others' 5 below it, so the
    false-alarm rate is about 1e-5."""
    body = f"return -{(degrees + 1) / 2} * log1p(square(x[1]) / {degrees});"
    write_inline_model(jaunt, body, ["normal(0, 1)", "flat", "exponential(1)"], "start = [0, 0, 1]")
    assert list_heavy_names(jaunt) == ["b"]


def test_distant_light_mode_is_no_heavy_tail(jaunt: CliRunner) -> None:
    body = "return log(exp(-square(x[0]) / 2) + 0.005 * exp(-square(x[0] - 20) / 2));"
    write_inline_model(jaunt, body, ["uniform(-30, 30)"])
    assert list_heavy_names(jaunt) == []
