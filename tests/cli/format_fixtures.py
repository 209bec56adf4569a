"""Small interrupted runs, stored in each file format version.

As a script, stores the runs that the format version of the program ($JAUNT) does not have yet. Then, for each
checkpoint without a NAME.expected.json, it resumes the checkpoint and records the final result there. No
stored file is overwritten.
"""

import hashlib
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py

from harness import ROOT, CliRunner, Json, drop_timings

FIXTURE_DIRECTORY = ROOT / "tests" / "fixtures"


@dataclass(frozen=True)
class FixtureRun:
    command: str  # Runs in a directory that holds the input files of FIXTURE_DIRECTORY.
    step_count: int = 3  # The steps before the checkpoint is stored.
    counts_warm_up_steps: bool = False


RUNS = {
    "sample": FixtureRun("sample run.toml"),
    "warm-up": FixtureRun("sample two-modes.toml", counts_warm_up_steps=True),
    "parallel-tempering": FixtureRun("sample two-modes.toml --set tempering.scheme=parallel"),
    "simulated-tempering": FixtureRun(
        "sample two-modes.toml --set tempering.scheme=simulated --set tempering.ladder=power"
    ),
    "hmc": FixtureRun("sample hmc.toml"),
    "number-formats": FixtureRun("sample number-formats.toml"),
    "maxcut": FixtureRun("maxcut graph.txt"),
    "maxcut-entropic": FixtureRun("maxcut graph.txt --method entropic"),
    "sdp": FixtureRun("sdp lovasz.dat-s"),
    "embed": FixtureRun("embed clusters.txt --clusters 3", step_count=1),
}


def list_checkpoints() -> list[Path]:
    return sorted(FIXTURE_DIRECTORY.glob("format-*/*.h5.checkpoint"))


def get_run_name(checkpoint: Path) -> str:
    return checkpoint.name.removesuffix(".h5.checkpoint")


def get_expected_path(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{get_run_name(checkpoint)}.expected.json")


def copy_inputs(jaunt: CliRunner) -> None:
    for path in FIXTURE_DIRECTORY.glob("*.*"):
        shutil.copy(path, jaunt.directory)


def read_format_version(path: Path) -> int:
    with h5py.File(path) as file:
        return int(file.attrs["jaunt_format_version"])


def hash_datasets(path: Path) -> dict[str, str]:
    """Maps the path of each dataset in a result file to a hash of its values."""
    hashes = {}

    def add_hash(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            hashes[name] = hashlib.sha256(item[()].tobytes()).hexdigest()[:16]

    with h5py.File(path) as file:
        file.visititems(add_hash)
    return hashes


def describe_platform(jaunt: CliRunner) -> Json:
    """Returns what determines the last bits of a result, apart from the program's own source."""
    report = jaunt.run_json("bench", "--workload", "sdp", "--size", "100", "--steps", "1")
    return {
        "instruction_set": report["instruction_set"],
        "libc": " ".join(platform.libc_ver()),
        "eigen": os.environ.get("JAUNT_EIGEN_VERSION", "3.4.0"),  # The default is Debian's.
    }


def resume_checkpoint(jaunt: CliRunner, checkpoint: Path, rank_count: int = 1) -> Json:
    """Resumes a copy of `checkpoint` to the end. Returns the summary and the hashes of the datasets."""
    name = get_run_name(checkpoint)
    copy_inputs(jaunt)
    for path in (checkpoint, checkpoint.with_suffix("")):
        shutil.copy(path, jaunt.directory)
    process = jaunt.run(
        *RUNS[name].command.split(), "--json", "--output", f"{name}.h5", rank_count=rank_count
    )
    assert "resuming" in process.stderr
    return {
        "summary": drop_timings(json.loads(process.stdout)),
        "datasets": hash_datasets(jaunt.directory / f"{name}.h5"),
    }


def store_interrupted_run(jaunt: CliRunner, name: str) -> None:
    run, output = RUNS[name], jaunt.directory / f"{name}.h5"
    time_limit = "--set max_seconds=1e-6" if run.command.startswith("sample") else "--max-seconds 0"
    arguments = f"{run.command} {time_limit} --output {output.name}".split()  # Stops after one step.
    copy_inputs(jaunt)
    step_count = 0
    while step_count < run.step_count:
        summary = jaunt.run_json(*arguments, expected_status=75)
        step_count += run.counts_warm_up_steps or summary.get("sweeps") != 0
    version_directory = FIXTURE_DIRECTORY / f"format-{read_format_version(output)}"
    version_directory.mkdir(exist_ok=True)
    if not (version_directory / output.name).exists():
        shutil.copy(output, version_directory)
        shutil.copy(f"{output}.checkpoint", version_directory)


@contextmanager
def make_temporary_runner() -> Iterator[CliRunner]:
    with tempfile.TemporaryDirectory() as directory:
        yield CliRunner(Path(directory), Path(directory) / "cache")


def main() -> None:
    for name in RUNS:
        with make_temporary_runner() as jaunt:
            store_interrupted_run(jaunt, name)
    for checkpoint in list_checkpoints():
        if not (expected_path := get_expected_path(checkpoint)).exists():
            with make_temporary_runner() as jaunt:
                expected = {"platform": describe_platform(jaunt), **resume_checkpoint(jaunt, checkpoint)}
            expected_path.write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
