"""A stop signal or max_seconds ends model calls in the middle of a step, and the run resumes exactly."""

import os
import signal

import pytest

from bimodal_model import make_fault_environment
from harness import CliRunner, Json, drop_timings, wait_for_exit, wait_until
from slow_model import MODEL_SOURCE, count_slow_calls, write_and_sample_slow_model

COMMAND = ("sample", "run.toml")
# 0.8 s after the signal at the latest, no call starts. Finishing a step would take over 10 s, so a limit on
# the call count separates the two on a busy machine too.
MAX_CALLS_PER_THREAD = 40


@pytest.fixture
def expected(jaunt: CliRunner) -> Json:
    return write_and_sample_slow_model(jaunt)


def stop_slow_run(
    jaunt: CliRunner, env: dict[str, str], signal_number: int, rank_count: int = 1, thread_count: int = 1
) -> None:
    """Signals the last rank's process group once the model is slow."""
    process = jaunt.start(
        *COMMAND,
        rank_count=rank_count,
        thread_count=thread_count,
        env=env,
        wrapper=["setsid"] * (rank_count == 1),
    )
    assert wait_until(lambda: count_slow_calls(jaunt) >= 12, process), process.communicate()
    os.killpg(int((jaunt.directory / "slow").read_text()), signal_number)  # The rank leads its own group.
    initial_call_count = count_slow_calls(jaunt)
    stderr = wait_for_exit(process, 75).stderr
    assert count_slow_calls(jaunt) - initial_call_count <= MAX_CALLS_PER_THREAD * rank_count * thread_count
    assert stderr.count(f"received {signal.Signals(signal_number).name}; stopping") == 1


@pytest.mark.parametrize(
    ("phase", "rank_count", "thread_count", "signal_number"),
    [
        ("start-up", 1, 1, signal.SIGTERM),
        ("warm-up", 1, 2, signal.SIGINT),
        ("warm-up", 3, 1, signal.SIGUSR1),
        ("sampling", 2, 1, signal.SIGTERM),
    ],
)
def test_signal_to_one_rank_cancels_the_step(
    jaunt: CliRunner, expected: Json, phase: str, rank_count: int, thread_count: int, signal_number: int
) -> None:
    warm_up_count = expected["warm_up_evaluations"]
    call_number = {"start-up": 1, "warm-up": warm_up_count // 2, "sampling": warm_up_count + 3000}[phase]
    env = {"SLOW_CALL_NUMBER": str(max(call_number // rank_count, 1))}
    stop_slow_run(jaunt, env, signal_number, rank_count, thread_count)
    assert not jaunt.run_json("summary", "run.h5")["finished"]
    assert drop_timings(jaunt.run_json(*COMMAND)) == expected


def test_signal_cancels_derived_quantities_of_a_finished_run(jaunt: CliRunner, expected: Json) -> None:
    stop_slow_run(jaunt, {"SLOW_DERIVED_NUMBER": "100"}, signal.SIGUSR1, rank_count=2)
    summary = jaunt.run_json("summary", "run.h5")
    assert (summary["finished"], summary["converged"], summary["derived"]) == (False, False, [])
    assert drop_timings(jaunt.run_json(*COMMAND)) == expected


def test_value_from_a_killed_child_process_is_discarded(jaunt: CliRunner, expected: Json) -> None:
    env = {"SLOW_CALL_NUMBER": str(expected["warm_up_evaluations"] + 3000), "USE_CHILD": "1"}
    stop_slow_run(jaunt, env, signal.SIGUSR1)
    assert drop_timings(jaunt.run_json(*COMMAND)) == expected


def test_changed_model_is_rejected_after_a_cancelled_step(jaunt: CliRunner, expected: Json) -> None:
    stop_slow_run(jaunt, {"SLOW_CALL_NUMBER": "200"}, signal.SIGUSR1)
    jaunt.write_file("model.c", MODEL_SOURCE.replace("- 8 *", "- 9 *"))
    assert "cannot resume" in jaunt.run(*COMMAND, expected_status=2).stderr


def test_max_seconds_cancels_the_step_and_resume_replays_its_calls(jaunt: CliRunner, expected: Json) -> None:
    jaunt.run(*COMMAND, "--set", "max_seconds=1e-6", env={"SLOW_CALL_NUMBER": "200"}, expected_status=75)
    assert 0 < count_slow_calls(jaunt) <= 2 * MAX_CALLS_PER_THREAD
    call_counts = {}
    for output in ("control.h5", "run.h5"):
        stderr = jaunt.run(*COMMAND, "--output", output).stderr
        call_counts[output] = int(stderr.split("likelihood_call_count=")[1].split()[0])
        assert drop_timings(jaunt.run_json("summary", output)) == expected
    assert call_counts["run.h5"] < call_counts["control.h5"]


@pytest.mark.parametrize("options", [(), ("--set", "tempering.ladder=alps")])
def test_rollback_in_every_phase_gives_same_result(
    bimodal_runner: CliRunner, options: tuple[str, ...]
) -> None:
    command = (*COMMAND, "--set", "sweeps=20", *options)
    uninterrupted = bimodal_runner.run_json(*command, "--output", "uninterrupted.h5", expected_status=(0, 3))
    # The process inherits a child, so a signal cancels its calls without a grace period.
    wrapper = ["sh", "-c", 'sleep 1 >/dev/null 2>&1 & exec "$@"', "sh"]
    # Each start has more calls than the last, so that the run advances even if it is rolled back in full.
    for start_index in range(20):
        env = make_fault_environment(int(50 * 1.5**start_index), "signal")
        result = bimodal_runner.run_json(*command, env=env, wrapper=wrapper, expected_status=(0, 3, 75))
        if result["finished"]:
            break
    assert start_index > 8
    assert drop_timings(bimodal_runner.run_json(*command, expected_status=(0, 3))) == drop_timings(
        uninterrupted
    )
