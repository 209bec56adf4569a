"""Stored results of every format version open, and stored checkpoints resume to the recorded final result."""

import csv
import json
import math
from pathlib import Path

import h5py
import pytest

from format_fixtures import (
    RUNS,
    describe_platform,
    get_expected_path,
    get_run_name,
    list_checkpoints,
    read_format_version,
    resume_checkpoint,
)
from harness import CliRunner, Json

for_each_checkpoint = pytest.mark.parametrize(
    "checkpoint", list_checkpoints(), ids=lambda path: f"{path.parent.name}-{get_run_name(path)}"
)


@pytest.fixture(scope="module")
def current_platform(tmp_path_factory: pytest.TempPathFactory, model_cache: Path) -> Json:
    return describe_platform(CliRunner(tmp_path_factory.mktemp("platform"), model_cache))


def select_stored_keys(current: object, stored: object) -> object:
    """Returns the JSON value `current` without the keys that were added after `stored` was written."""
    if isinstance(current, dict) and isinstance(stored, dict):
        return {
            key: select_stored_keys(value, stored[key]) for key, value in current.items() if key in stored
        }
    if isinstance(current, list) and isinstance(stored, list) and len(current) == len(stored):
        return list(map(select_stored_keys, current, stored))
    return current


def drop_messages(summary: Json) -> Json:
    """Replaces the texts in `problems` and `notes`, whose wording may change, by their counts."""
    return summary | {key: len(summary[key]) for key in ("problems", "notes") if key in summary}


def assert_equal_within_errors(current: Json, stored: Json, key: str) -> None:
    """The tolerance is 6 combined standard errors. Estimated errors with 15 degrees of freedom give a
    false-alarm rate below 1e-5 for each comparison."""
    tolerance = 6 * math.hypot(current[f"{key}_error"], stored[f"{key}_error"])
    assert current[key] == pytest.approx(stored[key], abs=tolerance)


def assert_consistent_summaries(current: Json, stored: Json) -> None:
    """Checks the invariants of any two correct runs, independent of rounding errors."""
    for key in stored.keys() & {"converged", "finished", "move", "walkers", "method", "cut", "sizes"}:
        assert current[key] == stored[key], key
    for current_parameter, stored_parameter in zip(
        current.get("parameters", []), stored.get("parameters", []), strict=True
    ):
        assert_equal_within_errors(current_parameter, stored_parameter, "mean")
    if stored.get("log_evidence") is not None:
        assert_equal_within_errors(current, stored, "log_evidence")
    for key in stored.keys() & {"relaxation", "objective", "upper_bound"}:
        assert current[key] == pytest.approx(stored[key], rel=2 * max(current["gap"], stored["gap"])), key


def test_each_format_version_has_checkpoints() -> None:
    names = {(read_format_version(path), get_run_name(path)) for path in list_checkpoints()}
    assert names >= {(1, "sample"), (1, "maxcut")} | {(2, name) for name in RUNS}


@for_each_checkpoint
def test_stored_result_opens(jaunt: CliRunner, checkpoint: Path) -> None:
    result_path = checkpoint.with_suffix("")
    with h5py.File(result_path) as file:
        stored_summary = json.loads(file.attrs["summary"])
        stored_draws = {
            name: dataset[()].ravel().tolist()
            for name, dataset in file.get("posterior", {}).items()
            if dataset.ndim == 2
        }
    assert select_stored_keys(jaunt.run_json("summary", result_path), stored_summary) == stored_summary
    if stored_draws:
        rows = list(csv.DictReader(jaunt.run("draws", result_path).stdout.splitlines()))
        assert {name: [float(row[name]) for row in rows] for name in stored_draws} == stored_draws


@for_each_checkpoint
def test_checkpoint_resumes_to_recorded_result(
    jaunt: CliRunner, checkpoint: Path, current_platform: Json
) -> None:
    """Rounding differs between platforms, so equality is required only on the platform of the recording."""
    expected = json.loads(get_expected_path(checkpoint).read_text())
    result = resume_checkpoint(jaunt, checkpoint, rank_count=2)
    assert_consistent_summaries(result["summary"], expected["summary"])
    if expected.pop("platform") == current_platform:
        for record in (result, expected):
            record["summary"] = drop_messages(record["summary"])
        assert select_stored_keys(result, expected) == expected
