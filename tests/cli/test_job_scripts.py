"""The scripts in cluster/, with mock SLURM commands. slurm_jobs.py runs them on a real cluster."""

import signal
import subprocess

import pytest

from bimodal_model import SAMPLE_COMMAND, write_graph
from harness import PROGRAM, ROOT, CliRunner, wait_for_exit, wait_until


def start_job(
    jaunt: CliRunner,
    *arguments: str,
    script: str = "requeue",
    launcher_body: str = 'exec "$@"',
    **variables: str,
) -> subprocess.Popen[str]:
    """Starts `script` as job 41. The mock launchers record their environment, then run `launcher_body`."""
    launcher_source = f"#!/bin/bash\nenv >launcher.env\n[[ $1 != --mpi=* ]] || shift\n{launcher_body}\n"
    for name, source in {
        "srun": launcher_source,
        "mpirun": launcher_source,
        "scontrol": '#!/bin/sh\necho "$@" >>scontrol.log\n',
    }.items():
        jaunt.write_file(f"mocks/{name}", source).chmod(0o755)
    env = {
        "PATH": f"{jaunt.directory / 'mocks'}:{jaunt.environment['PATH']}",
        "JAUNT": str(PROGRAM),
        "JAUNT_HOME": str(ROOT),
        "SLURM_JOB_ID": "41",
    }
    return jaunt.start(ROOT / "cluster" / script, *arguments, program="bash", env=env | variables)


def read_scontrol_calls(jaunt: CliRunner) -> list[str]:
    return jaunt.read_files().get("scontrol.log", b"").decode().splitlines()


@pytest.mark.parametrize(
    ("status", "expected_calls"),
    [(0, []), (1, []), (2, []), (3, []), (75, ["requeue 41"]), (138, ["requeue 41"])],
)
def test_only_a_stopped_job_is_requeued(jaunt: CliRunner, status: int, expected_calls: list[str]) -> None:
    wait_for_exit(start_job(jaunt, launcher_body=f"exit {status}"), status)
    assert read_scontrol_calls(jaunt) == expected_calls


def test_array_task_requeues_only_itself(jaunt: CliRunner) -> None:
    wait_for_exit(
        start_job(jaunt, launcher_body="exit 75", SLURM_ARRAY_JOB_ID="41", SLURM_ARRAY_TASK_ID="0"), 75
    )
    assert read_scontrol_calls(jaunt) == ["requeue 41_0"]


@pytest.mark.parametrize(("status", "expected_calls"), [(0, []), (1, ["requeue 41"])])
def test_failure_after_time_limit_signal_is_requeued(
    jaunt: CliRunner, status: int, expected_calls: list[str]
) -> None:
    launcher_body = f"trap 'exit {status}' USR1; sleep 0.2; touch ready; while sleep 0.05; do :; done"
    process = start_job(jaunt, launcher_body=launcher_body)
    assert wait_until((jaunt.directory / "ready").exists, process)
    process.send_signal(signal.SIGUSR1)
    wait_for_exit(process, status)
    assert read_scontrol_calls(jaunt) == expected_calls


@pytest.mark.parametrize(
    ("launcher", "expected_variables"),
    [("", {"SRUN_CPUS_PER_TASK=4", "SLURM_KILL_BAD_EXIT=0"}), ("mpirun", set())],
)
def test_srun_variables_are_set_only_for_srun(
    jaunt: CliRunner, launcher: str, expected_variables: set[str]
) -> None:
    variables = {"JAUNT_LAUNCH": launcher, "SLURM_CPUS_PER_TASK": "4", "SRUN_CPUS_PER_TASK": "2"}
    wait_for_exit(start_job(jaunt, launcher_body="", **variables))
    environment = (jaunt.directory / "launcher.env").read_text().splitlines()
    assert "OMP_NUM_THREADS=4" in environment
    assert {
        line for line in environment if line.startswith(("SRUN_CPUS", "SLURM_KILL"))
    } == expected_variables


def test_fresh_applies_exactly_once_across_requeues(bimodal_runner: CliRunner) -> None:
    stop_options = ("--set", "max_seconds=1e-6")
    bimodal_runner.run(*SAMPLE_COMMAND, *stop_options, expected_status=75)
    command = (*SAMPLE_COMMAND, "--fresh", *stop_options)
    wait_for_exit(start_job(bimodal_runner, *command, launcher_body="exit 138"), 138)
    # The script does not see jaunt's exit status, as when a node fails.
    second_start = start_job(bimodal_runner, *command, launcher_body='"$@"; exit 1', SLURM_RESTART_COUNT="1")
    assert "resuming" not in wait_for_exit(second_start, 1).stderr
    assert (
        "resuming" in wait_for_exit(start_job(bimodal_runner, *command, SLURM_RESTART_COUNT="2"), 75).stderr
    )
    assert [path.name for path in bimodal_runner.directory.glob("run.old*.h5")] == ["run.old1.h5"]


@pytest.mark.parametrize(
    ("options", "expected_name"),
    [((), "graph.txt.h5"), (("--output", "cut.h5"), "cut.h5"), (("--output=cut.h5",), "cut.h5")],
)
def test_max_cut_script_accepts_an_output_path(
    jaunt: CliRunner, options: tuple[str, ...], expected_name: str
) -> None:
    write_graph(jaunt, 20)
    wait_for_exit(start_job(jaunt, "graph.txt", *options, script="maxcut.sbatch"))
    assert [path.name for path in jaunt.directory.glob("*.h5")] == [expected_name]
