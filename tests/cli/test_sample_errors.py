"""Invalid input modifies no files, and a model failure preserves the stored state."""

import re

import pytest

from bimodal_model import MODEL_SOURCE, RUN_FILE_TEXT, SAMPLE_COMMAND, make_fault_environment
from harness import CliRunner, Json, drop_timings

RUN_FILE_WITH_DATA = RUN_FILE_TEXT.replace("[model]", '[model]\ndata = "table.csv"')

INVALID_INPUTS = {
    "key": ({"run.toml": RUN_FILE_TEXT.replace("walkers", "walker")}, ["run.toml:1", "walker", "walkers"]),
    "syntax": ({"run.toml": RUN_FILE_TEXT.replace("20000", "")}, ["run.toml:2"]),
    "prior": ({"run.toml": RUN_FILE_TEXT.replace("(0, 1)", "(0, -1)")}, ["run.toml:13", "slope"]),
    "move": ({"run.toml": 'move = "teleprot"' + RUN_FILE_TEXT}, ["run.toml:1", "teleport"]),
    "table": ({"run.toml": RUN_FILE_WITH_DATA, "table.csv": "t,v\n1,2\n3,4\n5\n6,7\n"}, ["table.csv:4"]),
    "no table": ({"run.toml": RUN_FILE_WITH_DATA}, ["table.csv", "No such file"]),
    "source": ({"bimodal.cpp": "\nint ok;\nint broken = missing;\n"}, ["bimodal.cpp:2", "missing"]),
    "no function": ({"bimodal.cpp": "int ok;\n"}, ["jaunt_log_likelihood"]),
}


@pytest.mark.parametrize("case", INVALID_INPUTS)
def test_invalid_input_is_reported_once_without_modifying_files(bimodal_runner: CliRunner, case: str) -> None:
    bimodal_runner.run(*SAMPLE_COMMAND, "--set", "max_seconds=1e-6", expected_status=75)
    files, expected_fragments = INVALID_INPUTS[case]
    for name, text in files.items():
        bimodal_runner.write_file(name, text)
    files_before = bimodal_runner.read_files()
    completed = bimodal_runner.run(
        *SAMPLE_COMMAND, "--fresh", rank_count=2 if case in ("key", "source") else 1, expected_status=2
    )
    assert [fragment for fragment in expected_fragments if fragment not in completed.stderr] == [], (
        completed.stderr
    )
    assert completed.stderr.count("jaunt: error") == 1
    assert completed.stdout == ""
    assert bimodal_runner.read_files() == files_before


@pytest.mark.parametrize(
    ("action", "expected_message"),
    [("nan", "NaN"), ("throw", "injected"), ("exit", "exit"), ("crash", "crash")],
)
def test_model_failure_on_one_rank_terminates_all_ranks(
    bimodal_runner: CliRunner, expected_summary: Json, action: str, expected_message: str
) -> None:
    # Inject the fault after warm-up: during the mode search, a failure only ends the current restart.
    bimodal_runner.run(
        *SAMPLE_COMMAND,
        env=make_fault_environment(expected_summary["warm_up_evaluations"] + 2000, "signal"),
        expected_status=75,
    )
    files_before = bimodal_runner.read_files()
    completed = bimodal_runner.run(
        *SAMPLE_COMMAND,
        rank_count=3,
        thread_count=2,
        env=make_fault_environment(1000, action),
        expected_status=1,
        timeout=10,
    )
    assert expected_message.lower() in completed.stderr.lower()
    assert len(re.findall(r"side = -?\d", completed.stderr)) == 1
    assert files_before.items() <= bimodal_runner.read_files().items()
    assert drop_timings(bimodal_runner.run_json(*SAMPLE_COMMAND)) == expected_summary


INPUT_CHANGES = {
    "seed changed from 1 to 2": ("run.toml", "seed = 2" + RUN_FILE_WITH_DATA),
    "walkers changed": ("run.toml", RUN_FILE_WITH_DATA.replace("1001", "1002")),
    "parameter slope changed": ("run.toml", RUN_FILE_WITH_DATA.replace("(0, 1)", "(0, 2)")),
    "data changed": ("table.csv", "t,v\n1,2.5\n"),
    "the model changed": ("bimodal.cpp", MODEL_SOURCE.replace("0.5 * x[2]", "0.501 * x[2]")),
}


@pytest.mark.parametrize("change", INPUT_CHANGES)
def test_resume_reports_changed_input(bimodal_runner: CliRunner, change: str) -> None:
    bimodal_runner.write_file("run.toml", RUN_FILE_WITH_DATA)
    bimodal_runner.write_file("table.csv", "t,v\n1,2\n")
    bimodal_runner.run(*SAMPLE_COMMAND, "--set", "max_seconds=1e-6", expected_status=75)
    bimodal_runner.write_file(*INPUT_CHANGES[change])
    files_before = bimodal_runner.read_files()
    assert change in bimodal_runner.run(*SAMPLE_COMMAND, expected_status=2).stderr
    assert bimodal_runner.read_files() == files_before


def test_run_resumes_with_recompiled_model(bimodal_runner: CliRunner, expected_summary: Json) -> None:
    bimodal_runner.run(*SAMPLE_COMMAND, "--set", "max_seconds=1e-6", expected_status=75)
    bimodal_runner.write_file("bimodal.cpp", MODEL_SOURCE + "int unused;\n")
    assert drop_timings(bimodal_runner.run_json(*SAMPLE_COMMAND)) == expected_summary


def test_non_ascii_bare_key_is_reported_with_file_name(jaunt: CliRunner) -> None:
    jaunt.write_file("run.toml", "seed = 1\névaluations = 2\n")
    assert "run.toml" in jaunt.run("sample", "run.toml", expected_status=2).stderr
