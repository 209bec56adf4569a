"""The code blocks in docs/ run unmodified."""

import re
import subprocess

import pytest

from harness import PROGRAM, ROOT


def read_code_blocks(page: str, language: str) -> str:
    return "\n".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("page", ["getting-started.md", "from-emcee.md", "python.md"])
def test_python_blocks_run(run_script, page):
    run_script(read_code_blocks(page, "python") + "assert posterior.converged\n")


def test_sdp_blocks_run(run_script):
    run_script(read_code_blocks("sdp-general.md", "python"))


def test_shell_blocks_run(cli):
    cli.write_file("wells.c", read_code_blocks("getting-started.md", "c"))
    cli.write_file("wells.toml", read_code_blocks("getting-started.md", "toml"))
    commands = f'jaunt() {{ "{PROGRAM}" "$@"; }}\n' + read_code_blocks("getting-started.md", "sh")
    cli.run("-ec", commands, program="sh")
    assert (cli.directory / "wells.csv").read_text().startswith("a,b,log_likelihood")


@pytest.mark.parametrize("page", ["cpp.md", "sdp-general.md"])
def test_cpp_blocks_compile(cli, page):
    flags = ["-std=c++23", "-fsyntax-only", "-DOMPI_SKIP_MPICXX", f"-I{ROOT}/include"]
    subprocess.run(["mpicxx", *flags, cli.write_file("main.cpp", read_code_blocks(page, "cpp"))], check=True)
