"""No command destroys an input, a longer result, or what the user added to a result."""

import csv
import shutil

import h5py
import numpy as np
import pytest

from harness import CliRunner, drop_timings

SAMPLE = ("sample", "fit.toml")
EXTEND = ("--set", "ess=30000")
RING = "".join(f"{v} {(v + 1) % 12}\n" for v in range(12))


@pytest.fixture
def runner(jaunt: CliRunner) -> CliRunner:
    jaunt.write_file("fit.toml", 'ess = 500\nmodel.builtin = "gauss-2"\n')
    jaunt.write_file("ring.txt", RING)
    return jaunt


def write_c_model(jaunt: CliRunner, open_body: str, definitions: str = "", settings: str = "") -> None:
    jaunt.write_file(
        "fit.c",
        f"""
        #include <jaunt/model.h>
        #include <stdio.h>
        #include <unistd.h>
        void *jaunt_open(const jaunt_setup *setup) {{ {open_body} return NULL; }}
        double jaunt_log_likelihood(const double *x, const void *context) {{ return -2 * x[0] * x[0]; }}
        {definitions}
        """,
    )
    jaunt.write_file(
        "fit.toml",
        f'ess = 500\n{settings}\nmodel.source = "fit.c"\n'
        'parameter = [{name = "m", prior = "normal(0, 3)"}]\n',
    )


@pytest.mark.parametrize("output_options", [(), ("--output", "other.h5"), ("--set", "output=other.h5")])
def test_chdir_in_the_model_does_not_move_the_run(jaunt: CliRunner, output_options: tuple[str, ...]) -> None:
    (jaunt.directory / "work").mkdir()
    write_c_model(jaunt, 'if (chdir("work") != 0) jaunt_fail(setup, "no directory");')
    summary = jaunt.run_json(*SAMPLE, *output_options, rank_count=2)
    assert jaunt.run_json("summary", "other.h5" if output_options else "fit.h5") == summary
    assert "resuming" in jaunt.run(*SAMPLE, *output_options).stderr
    jaunt.run("check", "fit.toml", "--seconds", "0.1")
    assert list((jaunt.directory / "work").iterdir()) == []


@pytest.mark.parametrize("fault", ["missing", "corrupt", "outdated"])
def test_longer_result_is_backed_up(runner: CliRunner, fault: str) -> None:
    short_summary = runner.run_json(*SAMPLE)
    long_summary = runner.run_json(*SAMPLE, *EXTEND)
    assert long_summary["sweeps"] > short_summary["sweeps"]
    checkpoint = runner.directory / "fit.h5.checkpoint"
    checkpoint.unlink()
    if fault == "corrupt":
        checkpoint.write_text("garbage")
    if fault == "outdated":
        shutil.copy(runner.directory / "fit.h5.checkpoint.previous", checkpoint)
    assert "fit.old1.h5: it is the result of a longer run" in runner.run(*SAMPLE).stderr
    assert runner.run_json("summary", "fit.old1.h5") == long_summary
    assert drop_timings(runner.run_json(*SAMPLE, *EXTEND)) == drop_timings(long_summary)
    assert not (runner.directory / "fit.old2.h5").exists()


@pytest.mark.parametrize(
    ("command", "extension"),
    [(SAMPLE, EXTEND), (("maxcut", "ring.txt", "--output", "fit.h5"), ("--gap", "1e-5"))],
    ids=["sample", "maxcut"],
)
def test_additions_survive_rerun_and_extension(
    runner: CliRunner, command: tuple[str, ...], extension: tuple[str, ...]
) -> None:
    runner.run(*command)
    with h5py.File(runner.directory / "fit.h5", "a") as file:
        file.attrs["authors"] = ["Ada", "Émilie"]
        group = file.create_group("observed/night 1", track_order=True)
        flux = group.create_dataset("flux", data=np.arange(5.0), compression="lzf", track_order=True)
        flux.attrs.update({f"card{i}": str(i) for i in range(20)})
        group["time"] = np.arange(5)
        group["time"].make_scale("time")
        flux.dims[0].attach_scale(group["time"])
        file["latest"] = h5py.SoftLink("/observed/night 1")
        file["raw"] = h5py.ExternalLink("absent.h5", "/counts")
    for options in ((), extension):
        runner.run(*command, *options)
        with h5py.File(runner.directory / "fit.h5") as file:
            flux = file["latest/flux"]
            assert list(file.attrs["authors"]) == ["Ada", "Émilie"]
            assert list(flux) == list(flux.dims[0]["time"]) == [0, 1, 2, 3, 4]
            assert flux.attrs["card19"] == "19"
            assert file.get("raw", getlink=True).filename == "absent.h5"
    assert not (runner.directory / "fit.old1.h5").exists()


def test_variable_computed_from_the_draws_stays_with_those_draws(runner: CliRunner) -> None:
    runner.run(*SAMPLE)
    with h5py.File(runner.directory / "fit.h5", "a") as file:
        group = file["sample_stats"]
        group["log_prior"].attrs["units"] = "nat"
        group["prior"] = np.exp(group["log_prior"])
        for axis, name in enumerate(("chain", "draw")):
            group["prior"].dims[axis].attach_scale(group[name])

    def check_addition(file_name: str) -> None:
        with h5py.File(runner.directory / file_name) as file:
            group = file["sample_stats"]
            np.testing.assert_array_equal(group["prior"], np.exp(group["log_prior"]))
            assert group["prior"].dims[1][0] == group["draw"]

    runner.run(*SAMPLE)
    check_addition("fit.h5")
    assert "sample_stats/prior" in runner.run(*SAMPLE, *EXTEND).stderr
    check_addition("fit.old1.h5")
    with h5py.File(runner.directory / "fit.h5") as file:
        assert "sample_stats/prior" not in file
        assert file["sample_stats/log_prior"].attrs["units"] == "nat"


def test_no_output_replaces_an_input_or_a_checkpoint(runner: CliRunner) -> None:
    runner.run(*SAMPLE)
    runner.run("maxcut", "ring.txt", "--output", "cut.h5")
    for name in ("copy.txt", "a.lock", "b.partial", "c.checkpoint"):
        runner.write_file(name, RING)
    (runner.directory / "symbolic").symlink_to("fit.h5.checkpoint")
    (runner.directory / "hard").hardlink_to(runner.directory / "fit.toml")
    files_before = runner.read_files()
    commands = [
        (*SAMPLE, "--fresh", "--output"),
        ("draws", "fit.h5", "-o"),
        ("report", "cut.h5", "-o"),
        ("maxcut", "ring.txt", "--cut"),
        ("embed", "ring.txt", "--clusters", "2", "--labels"),
        ("bench", "--plot"),
    ]
    for command in commands:
        for target in ("ring.txt", "copy.txt", "symbolic", "hard", "cut.h5.checkpoint"):
            assert target in runner.run(*command, target, expected_status=2).stderr
    for output in ("a", "b", "c"):
        runner.run("maxcut", "ring.txt", "--fresh", "--output", output, expected_status=2)
    assert runner.read_files() == files_before


def test_export_replaces_an_earlier_export(runner: CliRunner) -> None:
    runner.run(*SAMPLE)
    runner.write_file("out", "")
    for command in ("draws", "draws", "report", "report"):
        runner.run(command, "fit.h5", "-o", "out")
        assert (runner.directory / "out").read_text() == runner.run(command, "fit.h5").stdout
    runner.run("draws", "fit.h5", "-o", "/dev/null")
    runner.write_file("isolated.txt", "14 12\n" + "".join(f"{v + 1} {(v + 1) % 12 + 1}\n" for v in range(12)))
    for cluster_count in ("4", "2"):
        runner.run(
            "embed", "isolated.txt", "--clusters", cluster_count, "--labels", "out", expected_status=(0, 3)
        )
    runner.run("maxcut", "isolated.txt", "--cut", "out")
    assert {line.split()[1] for line in (runner.directory / "out").read_text().splitlines()} == {"0", "1"}


@pytest.mark.parametrize(
    "text",
    ["ann 0\nbob 1\ncy 0\n", "p 0\nq 1\n", "p 0\nq 1\nr 0\ns 1\n", "r 0\nq 1\np 0\n", "p 0\nq 1\nr 7\n"],
    ids=["other_vertices", "subset", "superset", "other_order", "invalid_label"],
)
def test_cut_does_not_replace_another_two_column_file(jaunt: CliRunner, text: str) -> None:
    jaunt.write_file("path.txt", "p q\nq r\n")
    path = jaunt.write_file("classes.txt", text)
    assert "not an earlier export" in jaunt.run("maxcut", "path.txt", "--cut", path, expected_status=2).stderr
    assert path.read_text() == text


def test_cut_replaces_an_export_after_a_vertex_is_renamed(jaunt: CliRunner) -> None:
    for name in ("r", "s"):
        jaunt.write_file("path.txt", f"p q\nq {name}\n")
        jaunt.run("maxcut", "path.txt", "--cut", "sides.txt")
    assert (jaunt.directory / "sides.txt").read_text().split()[::2] == ["p", "q", "s"]


@pytest.mark.parametrize("key", ["start", "model.data"])
def test_export_does_not_replace_an_export_that_the_run_reads(jaunt: CliRunner, key: str) -> None:
    write_c_model(jaunt, "")
    jaunt.run(*SAMPLE)
    jaunt.run("draws", "fit.h5", "-o", "pilot.csv")
    jaunt.run(*SAMPLE, "--fresh", "--set", f"{key}=pilot.csv")
    assert "is an input" in jaunt.run("draws", "fit.h5", "-o", "pilot.csv", expected_status=2).stderr


def test_fresh_backs_up_a_corrupt_result(runner: CliRunner) -> None:
    runner.run(*SAMPLE)
    runner.write_file("fit.h5", "garbage")
    runner.run(*SAMPLE, "--fresh")
    assert (runner.directory / "fit.old1.h5").read_text() == "garbage"


def test_cut_file_round_trips_vertex_names(jaunt: CliRunner) -> None:
    names = ["Den Haag", "L'Aquila", 'the "Hub"', "a,b", "#1", "Oslo"]
    with (jaunt.directory / "path.csv").open("w") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [("source", "target"), *zip(names, names[1:], strict=False)]
        )
    for _ in range(2):
        jaunt.run("maxcut", "path.csv", "--cut", "sides.txt")
    rows = list(csv.reader((jaunt.directory / "sides.txt").read_text().splitlines(), delimiter=" "))
    assert [name for name, _ in rows] == names
    assert "".join(side for _, side in rows) in ("010101", "101010")


def test_thousands_of_variables_share_the_dimension_scales(jaunt: CliRunner) -> None:
    write_c_model(
        jaunt,
        'for (int k = 0; k < 4500; ++k) { char s[8]; sprintf(s, "q%d", k); jaunt_derived(setup, s); }',
        "void jaunt_derive(const double *x, double *q, const void *context) "
        "{ for (int k = 0; k < 4500; ++k) q[k] = k * x[0]; }",
        "walkers = 50\nstored_draws = 100",
    )
    jaunt.run(*SAMPLE)
    with h5py.File(jaunt.directory / "fit.h5") as file:
        posterior = file["posterior"]
        np.testing.assert_array_equal(posterior["q4499"], 4499 * posterior["m"][:])
        assert h5py.h5ds.is_attached(posterior["q4499"].id, posterior["draw"].id, 1)
