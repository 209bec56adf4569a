"""SIGKILL at pseudorandom times, followed by a resume with other rank and thread counts, does not change the
result.

JAUNT_KILL_COUNT is the number of kills per job; bench/crash_recovery increases it.
"""

import os
import random
import time
from collections import Counter

import pytest

from bimodal_model import SAMPLE_COMMAND, write_graph
from harness import CliRunner, drop_timings, kill_process_tree, wait_until

KILL_COUNT = int(os.environ.get("JAUNT_KILL_COUNT", "3"))
LAYOUTS = [(1, 1), (1, 2), (2, 1), (2, 2), (3, 1)]

# JOBS maps a name to (command, options that write a checkpoint after every step).
SAMPLER_CHECKPOINT_OPTIONS = ("--set", "checkpoint_seconds=1e-6")
SDP_CHECKPOINT_OPTIONS = ("--checkpoint-seconds", "0")
JOBS = {
    "sampler": (SAMPLE_COMMAND, SAMPLER_CHECKPOINT_OPTIONS),
    "ladder": (
        (*SAMPLE_COMMAND, "--set", "tempering.ladder=hat", "--set", "ess=40000"),
        SAMPLER_CHECKPOINT_OPTIONS,
    ),
    "low-rank": (("maxcut", "graph.txt"), SDP_CHECKPOINT_OPTIONS),
    "entropic": (("maxcut", "graph.txt", "--method", "entropic", "--gap", "0.05"), SDP_CHECKPOINT_OPTIONS),
}


def start_and_kill_run(
    jaunt: CliRunner, command: tuple[str, ...], layout: tuple[int, int], rng: random.Random
) -> str:
    """Waits for a random number of checkpoints, then sends SIGKILL during the next write or after a random
    delay. Returns the phase of the run when it was killed, or "" if it had already exited."""
    partial_path = jaunt.directory / "killed.h5.checkpoint.partial"
    partial_path.unlink(missing_ok=True)
    process = jaunt.start(*command, rank_count=layout[0], thread_count=layout[1])
    for _ in range(rng.randrange(rng.choice([5, 40]))):
        wait_until(partial_path.exists, process)
        wait_until(lambda: not partial_path.exists(), process)
    wait_until(partial_path.exists, process)
    time.sleep(rng.choice([0, rng.uniform(0, 0.05)]))
    if process.poll() is not None:
        assert process.returncode == 0, process.communicate()
        return ""
    kill_process_tree(process)
    phase = "no result file"
    if (jaunt.directory / "killed.h5").exists():
        summary = jaunt.run_json("summary", "killed.h5")
        phase = "solving" if "sweeps" not in summary else "sampling" if summary["sweeps"] else "warm-up"
    return f"{phase}, mid-write" if any(jaunt.directory.glob("*.partial")) else phase


@pytest.mark.parametrize("job", JOBS)
def test_resume_after_sigkill_matches_uninterrupted_run(bimodal_runner: CliRunner, job: str) -> None:
    write_graph(bimodal_runner, 1500)
    command, checkpoint_options = JOBS[job]
    expected_result = drop_timings(bimodal_runner.run_json(*command, "--output", "uninterrupted.h5"))
    command = (*command, "--output", "killed.h5")
    rng, kill_counts, layout = random.Random(job), Counter[str](), (0, 0)
    while kill_counts.total() < KILL_COUNT:
        layout = rng.choice([other for other in LAYOUTS if other != layout])
        killed_phase = start_and_kill_run(bimodal_runner, (*command, *checkpoint_options), layout, rng)
        kill_counts.update([killed_phase] if killed_phase else [])
        if not killed_phase or kill_counts.total() == KILL_COUNT:
            assert (
                drop_timings(bimodal_runner.run_json(*command, rank_count=1 + layout[0] % 2))
                == expected_result
            )
            assert not any(bimodal_runner.directory.glob("*.lock")) and not any(
                bimodal_runner.directory.glob("*.partial")
            )
            for path in bimodal_runner.directory.glob("killed.h5*"):
                path.unlink()
    print(f"\n{job}: {dict(kill_counts)}")
