"""A resume rejects a changed model, and accepts one that was only rebuilt, moved or repaired."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import CliRunner, drop_timings

SAMPLE_COMMAND = ("sample", "run.toml")
SOURCE_TABLE = 'source = "model.c"'
# No stored point lies in the notch, so only the fingerprints can show its depth.
MODEL_SOURCE = """
#include <assert.h>
#include <jaunt/model.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include "depth.h"
static double notch_depth = DEPTH;
double jaunt_log_likelihood(const double* x, const void* context) {
  assert(x != 0);
  return -x[0] * x[0] - (fabs(x[0] - 7.3) < 1e-6 ? notch_depth : 0);
}
"""
PATH_READER = """
void* jaunt_open(const jaunt_setup* setup) {
  FILE* log = fopen(jaunt_path(setup, "log"), "a");
  fputs("opened", log);
  fclose(log);
  char path[4096];
  snprintf(path, sizeof path, "%s/depth.txt", jaunt_path(setup, "tables"));
  FILE* table = fopen(path, "r");
  if (fscanf(table, "%lf", &notch_depth) != 1) jaunt_fail(setup, "no depth");
  fclose(table);
  return 0;
}
"""


def write_model(jaunt: CliRunner, source: str = MODEL_SOURCE, model_table: str = SOURCE_TABLE) -> None:
    jaunt.write_file("model.c", source)
    jaunt.write_file("depth.h", "#define DEPTH 2\n")
    parameter = 'parameter = [{ name = "x", prior = "uniform(-9, 9)" }]'
    jaunt.write_file("run.toml", f"ess = 300\n{parameter}\n[model]\n{model_table}\n")


def assert_resumes(jaunt: CliRunner, *options: str, **environment: str) -> str:
    stderr = jaunt.run(*SAMPLE_COMMAND, *options, env=environment).stderr
    assert "resuming" in stderr
    return stderr


def assert_rejected(jaunt: CliRunner, expected_message: str, **environment: str) -> None:
    checkpoint = (jaunt.directory / "run.h5.checkpoint").read_bytes()
    assert expected_message in jaunt.run(*SAMPLE_COMMAND, expected_status=2, env=environment).stderr
    assert (jaunt.directory / "run.h5.checkpoint").read_bytes() == checkpoint


def test_header_edit_is_rejected_unless_allowed(jaunt: CliRunner) -> None:
    write_model(jaunt)
    jaunt.run(*SAMPLE_COMMAND)
    jaunt.write_file("depth.h", "#define DEPTH 3\n")
    assert_rejected(jaunt, "the model changed, in the compiled code")
    assert "JAUNT_ALLOW_MODEL_EDIT=1" in assert_resumes(jaunt, JAUNT_ALLOW_MODEL_EDIT="1")
    assert_resumes(jaunt)


def test_value_change_far_from_the_posterior_is_always_rejected(jaunt: CliRunner) -> None:
    write_model(
        jaunt, MODEL_SOURCE.replace("return", 'if (x[0] < -6 && getenv("RAISED")) return 0;\n return')
    )
    jaunt.run(*SAMPLE_COMMAND)
    assert_rejected(jaunt, "the log likelihood changed", RAISED="1", JAUNT_ALLOW_MODEL_EDIT="1")


def test_comments_optimization_flags_and_a_moved_directory_resume(jaunt: CliRunner, tmp_path: Path) -> None:
    jaunt.directory = tmp_path / "before"
    write_model(jaunt)
    expected_summary = drop_timings(jaunt.run_json(*SAMPLE_COMMAND))
    jaunt.directory = Path(shutil.move(jaunt.directory, tmp_path / "after"))
    write_model(
        jaunt, f"/* It's a\n comment. */\n{MODEL_SOURCE}// Another.", SOURCE_TABLE + '\nflags = ["-O0"]'
    )
    assert_resumes(jaunt)
    assert drop_timings(jaunt.run_json(*SAMPLE_COMMAND)) == expected_summary


def test_requested_input_is_compared_but_a_log_file_is_not(jaunt: CliRunner) -> None:
    options = 'options = { log = "model.log", tables = "tables" }'
    write_model(jaunt, MODEL_SOURCE + PATH_READER, f"{SOURCE_TABLE}\n{options}")
    jaunt.write_file("model.log", "an earlier run")
    jaunt.write_file("tables/depth.txt", "2")
    jaunt.run(*SAMPLE_COMMAND)
    jaunt.write_file("tables/depth.txt", "2")
    assert_resumes(jaunt)
    jaunt.write_file("tables/depth.txt", "5")
    assert_rejected(jaunt, "the model changed, in the file of option tables\n")


def test_prebuilt_library_is_compared_by_machine_code(jaunt: CliRunner) -> None:
    def build_library(*flags: str) -> None:
        command = ["cc", "-O2", "-fPIC", "-shared", *flags, "model.c", "-o", "model.so"]
        subprocess.run(command, cwd=jaunt.directory, check=True)

    write_model(jaunt, MODEL_SOURCE.replace("#include <jaunt/model.h>", ""), 'library = "model.so"')
    build_library()
    jaunt.run(*SAMPLE_COMMAND)
    build_library("-g")
    assert_resumes(jaunt)
    jaunt.write_file("depth.h", "#define DEPTH 3\n")
    build_library()
    assert_rejected(jaunt, "the library's machine code")


@pytest.mark.parametrize("failure", ["return NAN", "abort()"])
def test_fix_of_a_failure_resumes_once(jaunt: CliRunner, failure: str) -> None:
    fault = f'static int call_count;\n if (getenv("FAIL") && ++call_count > 500) {failure};\n return'
    write_model(jaunt, MODEL_SOURCE.replace("return", fault))
    jaunt.run(*SAMPLE_COMMAND)
    extension = ("--set", "ess=30000")
    jaunt.run(*SAMPLE_COMMAND, *extension, env={"FAIL": "1"}, expected_status=1)
    write_model(jaunt)
    assert "a failure stopped the run" in assert_resumes(jaunt, *extension)
    assert not (jaunt.directory / "run.h5.failed").exists()
    jaunt.write_file("depth.h", "#define DEPTH 3\n")
    assert_rejected(jaunt, "the compiled code")


@pytest.mark.parametrize("rank_count", [1, 2])
def test_fix_that_needs_no_step_resumes_once(jaunt: CliRunner, rank_count: int) -> None:
    derivation = """
void* jaunt_open(const jaunt_setup* setup) { jaunt_derived(setup, "twice"); return 0; }
void jaunt_derive(const double* x, double* derived, const void* context) { FAULT derived[0] = 2 * x[0]; }
"""
    fault = "static _Atomic int call_count; if (++call_count > 100) abort();"
    marker_path = jaunt.directory / "run.h5.failed"
    write_model(jaunt, MODEL_SOURCE + derivation.replace("FAULT", fault))
    jaunt.run(*SAMPLE_COMMAND, expected_status=1)
    assert marker_path.exists()
    write_model(jaunt, MODEL_SOURCE + derivation.replace("FAULT", ""))
    assert "a failure stopped the run" in jaunt.run(*SAMPLE_COMMAND, rank_count=rank_count).stderr
    assert not marker_path.exists()
    assert "the model changed" not in assert_resumes(jaunt)
    jaunt.write_file("depth.h", "#define DEPTH 3\n")
    assert_rejected(jaunt, "the compiled code")


def test_ranks_must_have_the_same_likelihood(jaunt: CliRunner) -> None:
    opener = (
        "static int rank;\nvoid* jaunt_open(const jaunt_setup* setup) { rank = setup->rank; return 0; }\n"
    )
    source = MODEL_SOURCE.replace("static double", opener + "static double")
    write_model(jaunt, source.replace("return -x[0]", "return 0.01 * rank - x[0]"))
    stderr = jaunt.run(*SAMPLE_COMMAND, rank_count=2, expected_status=2).stderr
    assert "the model differs between ranks" in stderr and "on rank 1" in stderr
