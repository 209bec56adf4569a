"""The package in combination with other libraries, mpirun and signals."""

import re
import sys

import pytest

from harness import ROOT

PREAMBLE = """
import jaunt
def run_sampler(function=lambda x: -x[:, 0] * x[:, 0], **keywords):
    return jaunt.sample(function, {"a": "normal(1, 1)"}, vectorize=True, progress=False, **keywords)
"""


@pytest.mark.parametrize("initial_import", ["import h5py, arviz", ""])
def test_h5py_and_arviz_work_in_either_import_order(run_script, initial_import):
    body = """
posterior = run_sampler(output="run.h5")
import h5py, arviz
assert (h5py.File("run.h5")["posterior/a"][:].ravel() == posterior["a"]).all()
assert (arviz.from_netcdf("run.h5").posterior["a"].values.ravel() == jaunt.load("run.h5")["a"]).all()
assert run_sampler(output="again.h5").converged
"""
    assert run_script(initial_import + PREAMBLE + body, env={"PYTHONWARNINGS": "ignore"}).stderr == ""


def test_every_rank_receives_the_single_process_draws(run_script):
    source = (
        PREAMBLE + 'open(f"{__import__(\'os\').getpid()}.draws", "wb").write(run_sampler().draws.tobytes())'
    )
    directory = run_script(source).args[-1].parent
    run_script(source, rank_count=3)
    files = [path.read_bytes() for path in directory.glob("*.draws")]
    assert len(files) == 4 and len(set(files)) == 1 and len(files[0]) > 0


@pytest.mark.parametrize("initial_import", ["from mpi4py import MPI", ""])
def test_mpi4py_communicator_works_in_either_import_order(run_script, initial_import):
    pytest.importorskip("mpi4py")
    body = """
world_result = run_sampler()
from mpi4py import MPI
world = MPI.COMM_WORLD
group_result = run_sampler(comm=world.Split(world.rank % 2), seed=1 + world.rank % 2)
assert world.allgather(group_result.draws.tobytes() == world_result.draws.tobytes()) == [True, False, True]
"""
    run_script(initial_import + PREAMBLE + body, rank_count=3)


def test_an_exception_on_every_rank_can_be_caught(run_script):
    body = """
try:
    run_sampler(lambda x: 1 / 0)
except ZeroDivisionError:
    assert run_sampler().converged
    print("caught")
"""
    assert run_script(PREAMBLE + body, rank_count=2).stdout.count("caught") == 2


def test_exception_on_one_rank_is_printed_and_aborts_the_job(run_script):
    body = (
        'import os\nrun_sampler(lambda x: -x[:, 0] ** 2 + 1 / int(os.environ["OMPI_COMM_WORLD_RANK"] == "0"))'
    )
    assert (
        "ZeroDivisionError" in run_script(PREAMBLE + body, rank_count=2, expected_status=1, timeout=60).stderr
    )


def test_exception_in_the_script_on_one_rank_aborts_the_job(run_script):
    body = """
import os
run_sampler()
if os.environ["OMPI_COMM_WORLD_RANK"] == "1":
    raise KeyError("missing column")
run_sampler()
"""
    assert "missing column" in run_script(PREAMBLE + body, rank_count=2, expected_status=1, timeout=60).stderr


@pytest.mark.parametrize("move", ["teleport", "mala"])
def test_signal_cancels_a_batch_of_slow_python_calls(run_script, move):
    body = f"""
import signal, sys, time
import jaunt

def sample(log_likelihood, **keywords):
    return jaunt.sample(log_likelihood, {{"a": "normal(1, 1)"}}, gradient=lambda x: -2 * x, move="{move}",
                        walkers=1000, sweeps=20, progress=False, **keywords)

expected = sample(lambda x: -x[0] * x[0])
call_count, signal_call_number = 0, expected.summary["warm_up_evaluations"] + 10_000

def evaluate_with_delay(x):
    global call_count
    call_count += 1
    if call_count == signal_call_number:
        signal.raise_signal(signal.SIGUSR1)
    if call_count >= signal_call_number:
        time.sleep(0.05)
    return -x[0] * x[0]

try:
    sample(evaluate_with_delay, output="run.h5")
except SystemExit as error:
    assert error.code == 75
assert 0 <= call_count - signal_call_number < 40, call_count - signal_call_number
call_count = -sys.maxsize
assert (sample(evaluate_with_delay, output="run.h5").draws == expected.draws).all()
"""
    assert "received SIGUSR1" in run_script(body).stderr


def test_sigusr1_writes_checkpoint_and_exits_with_75(run_script):
    body = """
import os, signal
def signal_until_checkpoint(x):
    if not os.path.exists("run.h5"):
        signal.raise_signal(signal.SIGUSR1)
    return -x[:, 0] * x[:, 0]
assert (run_sampler(signal_until_checkpoint, output="run.h5").draws == run_sampler().draws).all()
"""
    run_script(PREAMBLE + body, expected_status=75)
    run_script(PREAMBLE + body)


def test_run_does_not_modify_environment_variables(run_script):
    body = """
import subprocess
initial_environment = subprocess.check_output("env")
run_sampler()
assert subprocess.check_output("env") == initial_environment
"""
    run_script(PREAMBLE + body)


@pytest.mark.parametrize(
    ("name", "expected_pattern"), [("aliases", r"^1 +0\.\d"), ("from_emcee", r"^slope = (1\.9|2\.0)")]
)
def test_examples_converge(cli, name, expected_pattern):
    output = cli.run(ROOT / "examples" / "python" / f"{name}.py", program=sys.executable).stdout
    assert output.startswith("Converged") and re.search(expected_pattern, output, re.MULTILINE)


def test_interface_benchmark_runs(cli):
    arguments = [ROOT / "bench/interfaces/run.py", "--size", "tiny", "--repeats", "1"]
    table = cli.run(
        *arguments, "--only", "move teleport|resume|report$|maxcut|embed|read", program=sys.executable
    ).stdout
    assert table.count("| yes |") == 4 and "| NO |" not in table
