"""Each I/O error is reported with its cause and leaves the stored results and checkpoints intact."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from bimodal_model import SAMPLE_COMMAND, make_fault_environment
from harness import CliRunner, Json, drop_timings


@pytest.fixture
def mount_filesystem(tmp_path: Path) -> Iterator[Callable[..., Path]]:
    """Yields a function that runs `mount ARGUMENTS DIRECTORY` in a private mount namespace and returns the
    mount point's path under /proc."""
    namespace_processes = []

    def mount_in_namespace(directory: Path, *arguments: str | Path) -> Path:
        script = 'mount "$@" && echo ready && read -r _'
        namespace_process = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *arguments, directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        namespace_processes.append(namespace_process)
        if not namespace_process.stdout.readline():
            pytest.skip("this machine does not permit private mount namespaces")
        return Path(f"/proc/{namespace_process.pid}/root{directory}")

    yield mount_in_namespace
    for namespace_process in namespace_processes:
        namespace_process.communicate()


@pytest.mark.parametrize("rank_count", [1, 3])
def test_full_disk_is_reported_and_run_resumes(
    bimodal_runner: CliRunner, expected_summary: Json, mount_filesystem: Callable[..., Path], rank_count: int
) -> None:
    (bimodal_runner.directory / "disk").mkdir()
    disk = mount_filesystem(bimodal_runner.directory / "disk", "-t", "tmpfs", "-o", "size=64m", "tmpfs")
    command = (*SAMPLE_COMMAND, "--output", disk / "run.h5")
    bimodal_runner.run(*command, "--set", "max_seconds=1e-6", expected_status=75)
    stored_files = {path.name: path.read_bytes() for path in disk.iterdir()}
    (disk / "padding").write_bytes(bytes(shutil.disk_usage(disk).free - 80_000))
    completed = bimodal_runner.run(*command, rank_count=rank_count, expected_status=1)
    assert "warning: the run may need" in completed.stderr
    assert completed.stderr.count("No space left on device") == 1
    (disk / "padding").unlink()
    assert {path.name: path.read_bytes() for path in disk.iterdir()} == stored_files
    assert drop_timings(bimodal_runner.run_json(*command)) == expected_summary


def test_file_size_limit_is_reported_and_run_resumes(
    bimodal_runner: CliRunner, expected_summary: Json
) -> None:
    bimodal_runner.run(*SAMPLE_COMMAND, "--set", "max_seconds=1e-6", expected_status=75)
    assert (
        "File too large"
        in bimodal_runner.run(*SAMPLE_COMMAND, wrapper=["prlimit", "--fsize=50000"], expected_status=1).stderr
    )
    assert drop_timings(bimodal_runner.run_json(*SAMPLE_COMMAND)) == expected_summary


def test_read_only_directory_is_reported_and_result_is_readable(
    bimodal_runner: CliRunner, mount_filesystem: Callable[..., Path]
) -> None:
    stopped_summary = bimodal_runner.run_json(
        *SAMPLE_COMMAND, "--set", "max_seconds=1e-6", expected_status=75
    )
    output = (
        mount_filesystem(bimodal_runner.directory, "--bind", "-o", "ro", bimodal_runner.directory) / "run.h5"
    )
    assert (
        "Read-only file system"
        in bimodal_runner.run(*SAMPLE_COMMAND, "--output", output, rank_count=2, expected_status=2).stderr
    )
    assert bimodal_runner.run_json("summary", output) == stopped_summary


@pytest.mark.parametrize("fault", ["truncated", "corrupt"])
def test_corrupt_checkpoint_falls_back_to_previous(
    bimodal_runner: CliRunner, expected_summary: Json, fault: str
) -> None:
    for _ in range(2):
        bimodal_runner.run(
            *SAMPLE_COMMAND,
            env=make_fault_environment(expected_summary["evaluations"] // 3, "signal"),
            expected_status=75,
        )
    checkpoint = bimodal_runner.directory / "run.h5.checkpoint"
    content = bytearray(checkpoint.read_bytes())
    content[len(content) // 2] ^= 1
    checkpoint.write_bytes(content[: len(content) // 2] if fault == "truncated" else content)
    completed = bimodal_runner.run(*SAMPLE_COMMAND, rank_count=2)
    assert f"run.h5.checkpoint is {fault}" in completed.stderr
    assert "Falling back to run.h5.checkpoint.previous" in completed.stderr
    assert drop_timings(bimodal_runner.run_json("summary", "run.h5")) == expected_summary
