import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from bimodal_model import SAMPLE_COMMAND, write_bimodal_model
from harness import ROOT, CliRunner, Json, drop_timings


@pytest.fixture(scope="session")
def model_cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def jaunt(tmp_path: Path, model_cache: Path) -> Iterator[CliRunner]:
    runner = CliRunner(tmp_path, model_cache)
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def shared_directory() -> Path:
    """The directory of reference problems (JAUNT_SHARED). Skips the test if it does not exist."""
    directory = Path(os.environ.get("JAUNT_SHARED", ROOT.parent / "shared"))
    if not directory.is_dir():
        pytest.skip(f"{directory} does not exist; set JAUNT_SHARED")
    return directory.resolve()


@pytest.fixture
def bimodal_runner(jaunt: CliRunner) -> CliRunner:
    """A runner whose working directory contains the model and run file of bimodal_model.py."""
    write_bimodal_model(jaunt)
    return jaunt


@pytest.fixture(scope="session")
def expected_summary(tmp_path_factory: pytest.TempPathFactory, model_cache: Path) -> Json:
    """The JSON summary, without timings, of an uninterrupted single-core run of the bimodal model."""
    runner = CliRunner(tmp_path_factory.mktemp("expected_summary"), model_cache)
    write_bimodal_model(runner)
    return drop_timings(runner.run_json(*SAMPLE_COMMAND))
