"""Each installation method works after the checkout is deleted. These tests use HEAD, not the work tree.

They build the project three times, so CI runs them behind ccache:

    CMAKE_CXX_COMPILER_LAUNCHER=ccache python -m pytest tests/packaging

The interpreter needs pip, scikit-build-core, pybind11 and NumPy. CMAKE_ARGS is passed to every build.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CommandRunner = Callable[..., str]

# The include checks that jaunt/model.h is installed with the program.
MODEL_SOURCE = """#include <jaunt/model.h>
double jaunt_log_likelihood(const double *x, const void *context) { return -(x[0] - 3) * (x[0] - 3); }
"""
RUN_FILE_TEXT = '[model]\nsource = "model.c"\n[[parameter]]\nname = "a"\nprior = "uniform(-10, 10)"\n'


@pytest.fixture(scope="module")
def build_directory(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("packaging")


@pytest.fixture(scope="module")
def run_command(build_directory: Path) -> CommandRunner:
    # With CCACHE_BASEDIR set, ccache hashes the same relative paths in every copy of the source.
    environment = os.environ | {name: str(build_directory) for name in ("TMPDIR", "CCACHE_BASEDIR")}
    environment.setdefault("CXX", "c++")  # CMake's default; pip would invoke the same compiler as g++.
    environment.pop("PYTHONPATH", None)

    def run_in_environment(*command: str | Path, cwd: Path = build_directory, **extra_variables: str) -> str:
        completed = subprocess.run(
            command, cwd=cwd, env=environment | extra_variables, capture_output=True, text=True
        )
        assert completed.returncode == 0, completed.stdout + completed.stderr
        return completed.stdout

    return run_in_environment


@pytest.fixture(scope="module")
def install_directory(build_directory: Path, run_command: CommandRunner) -> Path:
    checkout = build_directory / "checkout"
    run_command("git", "clone", "-q", ROOT, checkout)
    cmake_arguments = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    run_command("cmake", "-S.", "-Bbuild", "-GNinja", "-DJAUNT_TESTS=OFF", *cmake_arguments, cwd=checkout)
    run_command("cmake", "--build", "build", "-j", str(os.cpu_count()), cwd=checkout)
    run_command("cmake", "--install", "build", "--prefix", build_directory / "original prefix", cwd=checkout)
    run_command("cpack", "-B", build_directory, cwd=checkout / "build")
    shutil.rmtree(checkout / "build")

    offline_options = ["--no-index", "--no-deps"]
    build_options = [*offline_options, "--no-build-isolation", "-Cbuild-dir=build"]
    # As in an activated conda environment, whose h5py puts a serial HDF5 ahead of the system's parallel one.
    activation = {"CONDA_PREFIX": sys.prefix, "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    run_command(sys.executable, "-m", "pip", "wheel", *build_options, checkout, **activation)
    for name in ("wheel", "git"):
        run_command(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", name)
    run_command("git/bin/python", "-m", "pip", "install", *build_options, f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)

    run_command("wheel/bin/python", "-m", "pip", "install", *offline_options, *build_directory.glob("*.whl"))
    run_command("dpkg-deb", "--extract", *build_directory.glob("*.deb"), "deb")
    (build_directory / "original prefix").rename(build_directory / "tree")
    return build_directory


@pytest.mark.parametrize("prefix", ["tree", "deb/usr", "wheel", "git"])
def test_installed_program_compiles_samples_and_reports(
    install_directory: Path, run_command: CommandRunner, tmp_path: Path, prefix: str
) -> None:
    (tmp_path / "model.c").write_text(MODEL_SOURCE)
    (tmp_path / "run.toml").write_text(RUN_FILE_TEXT)
    program = install_directory / prefix / "bin" / "jaunt"
    summary = json.loads(
        run_command(program, "sample", "run.toml", "--json", cwd=tmp_path, XDG_CACHE_HOME=str(tmp_path))
    )
    assert summary["converged"] and summary["parameters"][0]["mean"] == pytest.approx(3, abs=0.05)
    assert "Corner plot" in run_command(program, "report", "run.h5", cwd=tmp_path)


@pytest.mark.parametrize("prefix", ["tree", "deb/usr"])
def test_find_package_builds_installed_example(
    install_directory: Path, run_command: CommandRunner, tmp_path: Path, prefix: str
) -> None:
    example = install_directory / prefix / "share/doc/jaunt/examples/library"
    run_command(
        "cmake", "-S", example, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={install_directory / prefix}"
    )
    run_command("cmake", "--build", tmp_path)
    assert run_command(tmp_path / "wells").startswith("Converged")


def test_apt_can_install_deb_package(install_directory: Path, run_command: CommandRunner) -> None:
    (deb,) = install_directory.glob("*.deb")
    assert "libhdf5-openmpi" in run_command("dpkg-deb", "--field", deb, "Depends")
    assert "Inst jaunt" in run_command("apt-get", "install", "--simulate", "--reinstall", deb)


@pytest.mark.parametrize("prefix", ["wheel", "git"])
def test_python_package_samples_and_includes_type_stubs(
    install_directory: Path, run_command: CommandRunner, tmp_path: Path, prefix: str
) -> None:
    python = install_directory / prefix / "bin" / "python"
    assert run_command(python, ROOT / "examples/python/aliases.py", cwd=tmp_path).startswith("Converged")
    package = Path(run_command(python, "-c", "import jaunt; print(jaunt.__path__[0])").strip())
    assert package.is_relative_to(install_directory / prefix)
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
