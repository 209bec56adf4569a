"""Tests `jaunt report` and `jaunt draws`."""

import csv
import html
import io
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import CliRunner

PARAMETER_NAMES = ["<b>x", "=1+1", "a/b", 'say "hi", & go', "mode"]
DIRECTORY_NAME = 'it\'s a "directory" $(x)'


def render_in_chromium(page: Path) -> tuple[str, list[str]]:
    """Returns the DOM that Chromium builds from `page`, and its console messages. DNS resolution is
    disabled."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--enable-logging=stderr",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={page.parent / 'profile'}"]
    completed = subprocess.run(
        ["chromium", *flags, "--dump-dom", page.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=200,
    )
    return completed.stdout, [line for line in completed.stderr.splitlines() if ":CONSOLE" in line]


def generate_report(jaunt: CliRunner, result_path: str) -> str:
    jaunt.run("report", result_path, "-o", "page.html")
    page = (jaunt.directory / "page.html").read_text()
    assert not re.search(r"\b(nan|inf)\b|<script|src=|https?:", page)
    return page


def extract_headings(page: str) -> list[str]:
    return re.findall(r"<h[12]>(.*?)</h", page)


def generate_builtin_report(
    jaunt: CliRunner, name: str, settings: str = "", expected_status: int | tuple[int, ...] = 0
) -> str:
    jaunt.run(
        "sample",
        jaunt.write_file("run.toml", f'{settings}\n[model]\nbuiltin = "{name}"\n'),
        expected_status=expected_status,
    )
    return generate_report(jaunt, "run.h5")


@pytest.fixture
def special_character_result(jaunt: CliRunner) -> str:
    jaunt.write_file(
        f"{DIRECTORY_NAME}/a 'model'.c",
        "double jaunt_log_likelihood(const double *x, const void *c) {"
        "  return -(x[0] * x[0] - 9) * (x[0] * x[0] - 9); }",
    )
    parameters = "".join(
        f"[[parameter]]\nname = '{name}'\nprior = 'normal(0, 2)'\n" for name in PARAMETER_NAMES
    )
    jaunt.run(
        "sample",
        jaunt.write_file(f"{DIRECTORY_NAME}/<i>run.toml", f"[model]\nsource = \"a 'model'.c\"\n{parameters}"),
    )
    return f"{DIRECTORY_NAME}/<i>run.h5"


def test_names_are_html_escaped_and_chromium_logs_no_errors(
    jaunt: CliRunner, special_character_result: str
) -> None:
    page = generate_report(jaunt, special_character_result)
    document, messages = render_in_chromium(jaunt.directory / "page.html")
    assert messages == []
    assert extract_headings(document) == ["Converged.", "Estimates", "Corner plot", "Mode weights", "Traces"]
    assert "<b>" not in document and "<i>" not in document
    for name in PARAMETER_NAMES:
        assert f"<td>{html.escape(name, quote=False)}</td>" in document
        assert f">{html.escape(name, quote=False)}</text>" in document

    _, messages = render_in_chromium(jaunt.write_file("broken.html", page.replace('d="M', 'd="Mnan', 1)))
    assert len(messages) == 1


def test_csv_matches_stored_draws_and_escapes_names(jaunt: CliRunner, special_character_result: str) -> None:
    jaunt.run("draws", special_character_result, "-o", "a b.csv")
    text = jaunt.run("draws", special_character_result, rank_count=2).stdout
    assert text == (jaunt.directory / "a b.csv").read_text()
    header, *rows = csv.reader(io.StringIO(text))
    assert header == [
        "<b>x",
        "'=1+1",
        "a/b",
        'say "hi", & go',
        "mode",
        "log_likelihood",
        "log_prior",
        "mode_",
    ]
    with h5py.File(jaunt.directory / special_character_result) as file:
        stored = {
            dataset.attrs.get("long_name"): dataset[:].ravel() for dataset in file["posterior"].values()
        }
        stored = {
            name.decode() if isinstance(name, bytes) else name: values for name, values in stored.items()
        }
        columns = [stored[name] for name in PARAMETER_NAMES]
        columns += [
            file["sample_stats"][name][:].ravel() for name in ("total_log_likelihood", "log_prior", "mode")
        ]
    np.testing.assert_array_equal(np.array(rows, dtype=float).T, columns)


def test_report_starts_with_non_convergence_warning(jaunt: CliRunner) -> None:
    page = generate_builtin_report(jaunt, "mixture-4", "max_evaluations = 3000", expected_status=3)
    assert extract_headings(page)[0].startswith("NOT CONVERGED")
    assert page.index("max_evaluations") < page.index("<table>")
    assert "not converged" in jaunt.run("draws", "run.h5").stderr


def test_run_stopped_after_first_step_has_report(jaunt: CliRunner) -> None:
    assert extract_headings(
        generate_builtin_report(jaunt, "gauss-2", "max_seconds = 1e-9", expected_status=75)
    )[0].startswith("NOT FINISHED")


def test_high_dimensional_report_limits_corner_plot_and_shows_all_marginals(jaunt: CliRunner) -> None:
    page = generate_builtin_report(jaunt, "gauss-20", "ess = 2000")
    assert "Of 20 parameters, these are the 8" in page
    assert page[page.index("Marginal distributions") :].count('role="img"') == 20


def test_sdp_report_plots_duality_gap(jaunt: CliRunner) -> None:
    jaunt.write_file(
        "graph", "".join(f"<b>{i} <b>{(i * i + step) % 101}\n" for i in range(101) for step in (1, 7))
    )
    upper_bound = jaunt.run_json("maxcut", "graph", "--output", "cut.h5")["upper_bound"]
    page = generate_report(jaunt, "cut.h5")
    assert extract_headings(page)[1:] == ["Duality gap"] and f"{upper_bound:.12g}" in page
    assert render_in_chromium(jaunt.directory / "page.html")[1] == []
    with h5py.File(jaunt.directory / "cut.h5") as file:
        assert b"<b>100" in file["vertex_names"][:].tobytes().split()
    assert "contains no draws" in jaunt.run("draws", "cut.h5", expected_status=2).stderr


@pytest.mark.parametrize("command", ["report", "draws"])
def test_invalid_arguments_do_not_modify_files(jaunt: CliRunner, command: str) -> None:
    generate_builtin_report(jaunt, "gauss-1")
    files_before = jaunt.read_files()
    for source, target in [
        ("run.toml", "page.html"),
        ("missing.h5", "new"),
        ("run.h5", "run.h5"),
        ("run.h5", "run.h5.checkpoint"),
        ("run.h5", "no/such"),
    ]:
        jaunt.run(command, source, "-o", target, expected_status=2)
    assert jaunt.read_files() == files_before
    assert "No space" in jaunt.run(command, "run.h5", "-o", "/dev/full", expected_status=1).stderr
