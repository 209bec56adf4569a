"""sys.exit under mpirun."""

import pytest

PREAMBLE = """
import jaunt
def run_sampler(ess):
    jaunt.sample(lambda x: -x[:, 0] ** 2, {"a": "normal(1, 1)"}, vectorize=True, progress=False, ess=ess)
"""


@pytest.mark.parametrize(
    ("ending", "expected_status", "expected_message"),
    [
        ('if rank == 1: sys.exit("no such column")\nrun_sampler(ess=100)', 1, "no such column"),
        ("if rank == 0: sys.exit(4)\nrun_sampler(ess=100)", 4, ""),
        ('if rank == 0: time.sleep(0.5); print("poor fit", file=sys.stderr)\nsys.exit(3)', 3, "poor fit"),
        (
            "with contextlib.suppress(SystemExit): sys.exit(2)\n"
            'if rank == 0: time.sleep(2); print("plotted", file=sys.stderr)\n'
            "jaunt._excepthook.EXIT_TIMEOUT_SECONDS = 1",
            0,
            "plotted",
        ),
    ],
    ids=["message on one rank", "status on one rank", "all ranks", "caught"],
)
def test_sys_exit_ends_the_job_with_its_status(run_script, ending, expected_status, expected_message):
    body = """
import contextlib, os, sys, time
rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
run_sampler(ess=100)
"""
    process = run_script(PREAMBLE + body + ending, rank_count=2, expected_status=expected_status, timeout=60)
    assert expected_message in process.stderr
