"""Runs the jaunt executable as a subprocess in a temporary working directory."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("JAUNT", ROOT / "build" / "jaunt")).resolve()
MPI_ENVIRONMENT = dict(
    line.split("=", 1) for line in (ROOT / "tests" / "mpi.env").read_text().splitlines() if line[0] != "#"
)

Json = dict[str, Any]


class CliRunner:
    def __init__(self, directory: Path, cache_directory: Path) -> None:
        self.directory = directory
        self.environment = {**os.environ, **MPI_ENVIRONMENT, "XDG_CACHE_HOME": str(cache_directory)}
        self._processes: list[subprocess.Popen[str]] = []

    def write_file(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
        return path

    def read_files(self) -> dict[str, bytes]:
        """Maps the relative path of each file under `directory` to its contents."""
        return {
            str(p.relative_to(self.directory)): p.read_bytes()
            for p in self.directory.rglob("*")
            if p.is_file()
        }

    def start(
        self,
        *arguments: str | Path,
        rank_count: int = 1,
        thread_count: int = 1,
        env: dict[str, str] | None = None,
        wrapper: Sequence[str] = (),
        program: str | Path = PROGRAM,
    ) -> subprocess.Popen[str]:
        """Starts `program`, through the MPI launcher if rank_count > 1. `wrapper` is a command prefix for
        each rank."""
        launcher = [os.environ.get("MPIEXEC", "mpirun"), "-n", str(rank_count)] if rank_count > 1 else []
        process = subprocess.Popen(
            [*launcher, *wrapper, program, *arguments],
            cwd=self.directory,
            env={**self.environment, "OMP_NUM_THREADS": str(thread_count), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        self._processes.append(process)
        return process

    def run(
        self,
        *arguments: str | Path,
        expected_status: int | tuple[int, ...] = 0,
        timeout: float = 300,
        **launch_options: Any,
    ) -> subprocess.CompletedProcess[str]:
        """Runs to completion and asserts `expected_status`. `launch_options` are passed to start()."""
        return wait_for_exit(self.start(*arguments, **launch_options), expected_status, timeout)

    def run_json(self, *arguments: str | Path, **options: Any) -> Json:
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def close(self) -> None:
        for process in self._processes:
            if process.poll() is None:
                kill_process_tree(process)


def wait_for_exit(
    process: subprocess.Popen[str], expected_status: int | tuple[int, ...] = 0, timeout: float = 300
) -> subprocess.CompletedProcess[str]:
    stdout, stderr = process.communicate(timeout=timeout)
    expected_statuses = expected_status if isinstance(expected_status, tuple) else (expected_status,)
    assert process.returncode in expected_statuses, (
        f"exit status {process.returncode}, expected {expected_statuses}\n{stdout}\n{stderr}"
    )
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def list_child_pids(process: subprocess.Popen[str]) -> list[int]:
    """Returns the process IDs of the ranks. `process` is a launcher that has not been reaped."""
    pgrep_result = subprocess.run(
        ["pgrep", "-P", str(process.pid)], capture_output=True, text=True, check=False
    )
    return [int(pid) for pid in pgrep_result.stdout.split()]


def kill_process_tree(process: subprocess.Popen[str]) -> None:
    """Sends SIGKILL to the ranks, then to their launcher."""
    for pid in list_child_pids(process):
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            continue
    process.kill()
    process.communicate()


def wait_until(condition: Callable[[], object], process: subprocess.Popen[str], timeout: float = 120) -> bool:
    """Polls `condition` until it is true. Returns False if `process` exits first."""
    deadline = time.monotonic() + timeout
    while not condition():
        if process.poll() is not None:
            return False
        assert time.monotonic() < deadline, f"the condition is still false after timeout={timeout} s"
        time.sleep(0.0005)
    return True


def drop_timings(result: Json) -> Json:
    """Removes the keys that end in "seconds", the only nondeterministic ones."""
    return {key: value for key, value in result.items() if not key.endswith("seconds")}
