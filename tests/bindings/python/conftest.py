import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness import CliRunner


@pytest.fixture(scope="session", autouse=True)
def model_cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("cache")
    os.environ["XDG_CACHE_HOME"] = str(directory)
    return directory


@pytest.fixture
def cli(tmp_path: Path, model_cache: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[CliRunner]:
    """Runs the command-line program in the test's working directory."""
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(tmp_path, model_cache)
    yield runner
    runner.close()


@pytest.fixture
def run_script(cli: CliRunner) -> Callable[..., subprocess.CompletedProcess[str]]:
    """Runs Python source in a subprocess, or in one subprocess per rank."""
    return lambda source, **options: cli.run(
        cli.write_file("script.py", source), program=sys.executable, **options
    )
