"""Tests the job scripts on a real SLURM cluster. cluster/local-slurm runs this file."""

import re
import subprocess
import time
from collections.abc import Callable

from bimodal_model import make_fault_environment, write_graph
from harness import PROGRAM, ROOT, CliRunner, Json, drop_timings
from slow_model import count_slow_calls, write_and_sample_slow_model

SINGLE_STEP_COMMAND = 'set -- "$@" --max-seconds 0'


class SlurmJob:
    def __init__(
        self,
        jaunt: CliRunner,
        script: str,
        *arguments: str,
        first_run_command: str,
        time_limit_minutes: int = 10,
        launch_command: str = "",
        sbatch_options: tuple[str, ...] = (),
    ) -> None:
        """Submits a job on two nodes with two ranks each. SIGUSR1 arrives 25 to 55 s before the time limit.
        Each rank runs the shell command `first_run_command` first, except after a requeue."""
        program = jaunt.write_file(
            f"start-{len(jaunt.read_files())}",
            f'''
            #!/bin/sh
            [ -n "$SLURM_RESTART_COUNT" ] || {first_run_command}
            exec "{PROGRAM}" "$@"
            ''',
        )
        program.chmod(0o755)
        self.job_id = subprocess.check_output(
            [
                "sbatch",
                "--parsable",
                "--ntasks-per-node=2",
                "--cpus-per-task=2",
                f"--time={time_limit_minutes}",
            ]
            + ["--signal=B:USR1@25", *sbatch_options, ROOT / "cluster" / f"{script}.sbatch", *arguments],
            cwd=jaunt.directory,
            env={
                **jaunt.environment,
                "OMPI_MCA_btl": "self,tcp",
                "JAUNT": str(program),
                "JAUNT_LAUNCH": launch_command,
            },
            text=True,
        ).strip()
        self.log_path = jaunt.directory / f"slurm-{self.job_id}.out"

    def get_field(self, name: str) -> str:
        job_description = subprocess.check_output(["scontrol", "show", "job", self.job_id], text=True)
        return re.search(rf"\b{name}=(\S+)", job_description)[1]

    def wait_until(
        self, condition: Callable[[], object], failure_states: tuple[str, ...] = ("FAILED", "TIMEOUT")
    ) -> None:
        deadline = time.monotonic() + 400
        while not condition():
            assert self.get_field("JobState") not in failure_states, self.log_path.read_text()
            assert time.monotonic() < deadline, self.log_path.read_text()
            time.sleep(0.05)

    def expect_requeue_and_success(self, stop_reason: str) -> None:
        self.wait_until(lambda: self.get_field("JobState") == "COMPLETED")
        assert int(self.get_field("Restarts")) >= 1
        assert self.get_field("NumNodes") == "2"
        assert f"stopped by {stop_reason}" in self.log_path.read_text()
        assert "resuming" in self.log_path.read_text()


def test_sampling_resumes_after_time_limit_with_srun_and_mpirun(
    bimodal_runner: CliRunner, expected_summary: Json
) -> None:
    # With this delay per model call, the first run would take 120 s on its eight threads.
    sleep_command = f"export MODEL_SLEEP_MICROSECONDS={int(120e6 * 8 / expected_summary['evaluations'])}"
    jobs = {}
    for launcher in ("srun --mpi=pmix", "mpirun --bind-to none"):
        output = f"{launcher.split()[0]}.h5"
        jobs[output] = SlurmJob(
            bimodal_runner,
            "sample",
            "run.toml",
            "--fresh",
            "--output",
            output,
            first_run_command=sleep_command,
            time_limit_minutes=1,
            launch_command=launcher,
        )
    for output, job in jobs.items():
        job.expect_requeue_and_success("SIGUSR1")
        assert drop_timings(bimodal_runner.run_json("summary", output)) == expected_summary


def test_signal_to_a_model_with_child_processes_is_survived(jaunt: CliRunner) -> None:
    expected = write_and_sample_slow_model(jaunt)
    job = SlurmJob(jaunt, "sample", "run.toml", first_run_command="export SLOW_CALL_NUMBER=1000 USE_CHILD=1")
    job.wait_until(lambda: count_slow_calls(jaunt) > 50)
    subprocess.check_call(["scancel", "--batch", "--signal=USR1", job.job_id])
    job.expect_requeue_and_success("SIGUSR1")
    assert drop_timings(jaunt.run_json("summary", "run.h5")) == expected


def test_crash_of_one_rank_ends_the_job(bimodal_runner: CliRunner) -> None:
    variables = " ".join(f"{name}={value}" for name, value in make_fault_environment(500, "crash").items())
    job = SlurmJob(
        bimodal_runner,
        "sample",
        "run.toml",
        first_run_command=f'[ "$SLURM_PROCID" != 3 ] || export {variables}',
    )
    job.wait_until(lambda: job.get_field("JobState") == "FAILED", failure_states=("TIMEOUT", "COMPLETED"))
    assert "the model crashed" in job.log_path.read_text()


def test_array_task_requeues_only_itself(jaunt: CliRunner) -> None:
    write_graph(jaunt, 500)
    # The last task has the array's own job id.
    first_run_command = f'[ "$SLURM_ARRAY_TASK_ID" = 0 ] || {SINGLE_STEP_COMMAND} --fresh'
    job = SlurmJob(
        jaunt, "maxcut", "graph.txt", first_run_command=first_run_command, sbatch_options=("--array=0-1%1",)
    )
    array_id = job.job_id
    for task_index, expected_restart_count in ((1, "1"), (0, "0")):
        job.job_id, job.log_path = (
            f"{array_id}_{task_index}",
            jaunt.directory / f"slurm-{array_id}_{task_index}.out",
        )
        job.wait_until(lambda: job.get_field("JobState") == "COMPLETED")
        assert job.get_field("Restarts") == expected_restart_count


def test_max_cut_is_requeued_despite_kill_on_bad_exit(jaunt: CliRunner) -> None:
    write_graph(jaunt, 500)
    staggered_exit_command = (
        f'{{ "{PROGRAM}" "$@" --max-seconds 0; status=$?; sleep "$SLURM_PROCID"; exit $status; }}'
    )
    job = SlurmJob(jaunt, "maxcut", "graph.txt", first_run_command=staggered_exit_command)
    uninterrupted = jaunt.run_json("maxcut", "graph.txt")
    job.expect_requeue_and_success("max_seconds")
    assert drop_timings(jaunt.run_json("summary", "graph.txt.h5")) == drop_timings(uninterrupted)


def test_scaling_study_is_requeued(jaunt: CliRunner) -> None:
    job = SlurmJob(
        jaunt, "scaling", "--workload", "islands", "--size", "2000", first_run_command=SINGLE_STEP_COMMAND
    )
    job.expect_requeue_and_success("max_seconds")
    measurements = jaunt.run_json("summary", f"scaling-{job.job_id}.h5")["measurements"]
    assert [m["ranks"] * m["threads"] for m in measurements] == [1, 2, 4, 8] * 2
    assert (jaunt.directory / f"scaling-{job.job_id}.svg").exists()


def test_starts_without_mpi(jaunt: CliRunner) -> None:
    assert jaunt.run("--version", wrapper=["srun", "-n", "1"]).stdout.startswith("jaunt ")
    assert (
        "srun --mpi=pmix"
        in jaunt.run("--version", wrapper=["srun", "-n", "2"], expected_status=(1, 2)).stderr
    )
    assert jaunt.run("--version", wrapper=["salloc", "-n", "2"]).stdout.startswith("jaunt ")
