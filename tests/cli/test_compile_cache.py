"""The compile cache returns a library only if it was built from the current files."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import CliRunner

# Each model prints its constant in jaunt_close, which is called although there is no jaunt_open.
C_SOURCE = """
#include <stdio.h>
double jaunt_log_likelihood(const double* x, const void* context) { return -x[0] * x[0]; }
void jaunt_close(void* context) { fprintf(stderr, "constant=%d;", CONSTANT); }
"""
FORTRAN_SOURCE = r"""
! Neither data/*.txt nor a trailing backslash may reach the C preprocessor: \
module fit
  use jaunt
  use settings
contains
  real(c_double) function jaunt_log_likelihood(x) bind(c)
    real(c_double), intent(in) :: x(1)
    jaunt_log_likelihood = -x(1)**2
  end function
  subroutine jaunt_close() bind(c)
    write (0, "(a, i0, a)") "constant=", constant, ";"
  end subroutine
end module
"""


@pytest.fixture
def runner(jaunt: CliRunner, tmp_path: Path) -> CliRunner:
    jaunt.directory = tmp_path / "a $model #1"
    jaunt.environment["JAUNT_CACHE"] = str(tmp_path / "cache")
    return jaunt


def write_run_file(runner: CliRunner, model_table: str) -> None:
    parameter = 'parameter = [{ name = "x", prior = "normal(0, 1)" }]'
    runner.write_file("run.toml", f"max_evaluations = 1\n{parameter}\n[model]\n{model_table}\n")


def write_c_model(runner: CliRunner, prefix: str, flags: str = "") -> None:
    runner.write_file("model.c", prefix + C_SOURCE)
    write_run_file(runner, f'source = "model.c"\nflags = [{flags}]')


def read_constant(runner: CliRunner, **environment: str) -> int:
    stderr = runner.run("sample", "run.toml", "--fresh", expected_status=3, env=environment).stderr
    return int(stderr.split("constant=")[1].split(";")[0])


def test_headers_are_tracked_through_macros_and_the_search_path(runner: CliRunner) -> None:
    write_c_model(runner, "#define HEADER <deep/constant.h>\n#include HEADER", '"-Ifirst"')
    for constant in (4, 5):
        runner.write_file("second/deep/constant.h", f"#define CONSTANT {constant}")
        assert read_constant(runner, CPATH=str(runner.directory / "second")) == constant
    runner.write_file("third/deep/constant.h", "#define CONSTANT 6")
    assert read_constant(runner, CPATH="third") == 6
    runner.write_file("first/deep/constant.h", "#define CONSTANT 7")
    assert read_constant(runner, CPATH="third") == 7


def test_static_library_is_tracked(runner: CliRunner) -> None:
    write_c_model(runner, "extern int CONSTANT;", '"-Wl,-Lbuilt,-l:archive.a"')
    for constant in (4, 5):
        directory = runner.write_file("built/constant.c", f"int CONSTANT = {constant};").parent
        subprocess.run(
            "cc -fPIC -c constant.c && ar rc archive.a constant.o", shell=True, cwd=directory, check=True
        )
        assert read_constant(runner) == constant


def test_copied_directory_needs_no_compiler_and_has_its_own_headers(
    runner: CliRunner, tmp_path: Path
) -> None:
    for name, search_path, constant in [
        ("a", os.environ["PATH"], 4),
        ("b", "", 4),
        ("b", os.environ["PATH"], 5),
        ("a", "", 4),
    ]:
        runner.directory = tmp_path / name
        write_c_model(runner, '#include "constant.h"')
        runner.write_file("constant.h", f"#define CONSTANT {constant}")
        assert read_constant(runner, PATH=search_path or str(tmp_path)) == constant


@pytest.mark.parametrize("pattern", ["*.so", "*.manifest"])
def test_truncated_entry_is_rebuilt(runner: CliRunner, tmp_path: Path, pattern: str) -> None:
    write_c_model(runner, "#define CONSTANT 4")
    assert read_constant(runner) == 4
    (path,) = (tmp_path / "cache").rglob(pattern)
    os.truncate(path, 200)
    assert read_constant(runner) == 4


def test_fortran_includes_are_tracked_and_listed_modules_take_precedence(runner: CliRunner) -> None:
    runner.write_file("model.f90", FORTRAN_SOURCE)
    runner.write_file(
        "settings.f", 'C Fixed form\n      module settings\n      include "constant.inc"\n      end module\n'
    )
    write_run_file(runner, 'source = ["settings.f", "model.f90"]\nflags = ["-I", "include"]')
    for constant in (4, 5):
        runner.write_file("include/constant.inc", f"C\n      integer, parameter :: constant = {constant}\n")
        assert read_constant(runner) == constant
        compiler = os.environ.get("FC", "gfortran")
        subprocess.run([compiler, "-c", "-Iinclude", "settings.f"], cwd=runner.directory, check=True)


def test_compiler_terminated_by_a_signal_is_not_a_compile_error(runner: CliRunner) -> None:
    write_c_model(runner, "#define CONSTANT 4")
    runner.write_file("compiler", "#!/bin/sh\nkill -KILL $$\n").chmod(0o755)
    stderr = runner.run("sample", "run.toml", expected_status=1, env={"CC": "./compiler"}).stderr
    assert "terminated by a signal" in stderr and "does not compile" not in stderr


def test_forked_child_keeps_its_exit_status(runner: CliRunner) -> None:
    prefix = """#include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static int child_status;
        #define CONSTANT WEXITSTATUS(child_status)
        void* jaunt_open(const void* setup) { if (fork() == 0) exit(9); wait(&child_status); return 0; }"""
    write_c_model(runner, prefix)
    assert read_constant(runner) == 9
