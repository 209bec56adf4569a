"""Relative paths refer to the caller's working directory, and an export replaces no input."""

import os
from pathlib import Path

import pytest

import jaunt


def test_chdir_in_the_model_does_not_move_the_output(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    work_directory = tmp_path / "work"
    work_directory.mkdir()

    def log_likelihood(x):
        os.chdir(work_directory)
        return -(x[:, 0] ** 2)

    result = jaunt.sample(log_likelihood, {"a": "normal(0, 1)"}, vectorize=True, ess=300, output="fit.h5")
    assert Path.cwd() == tmp_path
    assert jaunt.load("fit.h5").summary == result.summary
    assert list(work_directory.iterdir()) == []

    for _ in range(2):
        result.report("fit.html")
    Path("data.csv").write_text("y\n1\n")
    with pytest.raises(jaunt.InputError, match="not an earlier export"):
        result.report("data.csv")
