"""Which changes of a Python model a resume rejects."""

import subprocess
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest

import jaunt
from jaunt._fingerprints import compute_fingerprints

# In each model, DEPTH sets the depth of a notch that contains no stored point.
PREAMBLE = """
import array, dataclasses, datetime, functools, itertools, logging, time, types
import numpy as np
def add_notch(x, depth):
    return -x[:, 0] ** 2 - np.where(abs(x[:, 0] - 2.71) < 1e-9, np.sum(depth), 0)
keywords = {}
"""
MODELS = {
    "constant": "def model(x): return add_notch(x, DEPTH)",
    "helper": "def get_depth(): return DEPTH\ndef model(x): return add_notch(x, get_depth())",
    "global array": "data = np.array([0, DEPTH])\ndef model(x): return add_notch(x, [d for d in data])",
    "long list": "data = [(0, 1)] * 99 + [(0, DEPTH)]\ndef model(x): return add_notch(x, data)",
    "closure": "model = (lambda depth: lambda x: add_notch(x, depth))(DEPTH)",
    "default": "def model(x, *, depth=DEPTH): return add_notch(x, depth)",
    "partial": "model = functools.partial(add_notch, depth=DEPTH)",
    "args": "model, keywords = add_notch, {'args': [np.float32(DEPTH)]}",
    "namespace": """
        options = types.SimpleNamespace(depth=DEPTH, started=time.time())
        def model(x): return add_notch(x, options.depth)
        """,
    "bound method": """
        class Fit:
            __slots__ = ("depth", "call_count", "started")
            def __init__(self, depth): self.depth, self.call_count, self.started = depth, 0, time.time()
            def get_depth(self): return self.depth
            def evaluate(self, x):
                self.call_count += 1
                return add_notch(x, self.get_depth())
        model = Fit(DEPTH).evaluate
        """,
    "callable object": """
        @dataclasses.dataclass
        class Base:
            state: dict
            def __call__(self, x):
                self.state["cache"][x.tobytes()] = self.state["last"] = time.time()
                return add_notch(x, self.state["depth"])
        class Fit(Base): pass
        model = Fit({"depth": DEPTH, "cache": {}, "last": None})
        """,
    "counters and caches": """
        call_count, history, counter, logger = 0, [], itertools.count(), logging.getLogger("fit")
        @functools.cache
        def get_depth(): return DEPTH
        def model(x):
            global call_count
            call_count += 1
            history.append((next(counter), time.time()))
            logger.debug("called")
            return add_notch(x, get_depth())
        """,
    "npz archive": """
        np.savez("depthDEPTH.npz", depth=[DEPTH], labels=np.array([None]))
        archive = np.load("depthDEPTH.npz")
        cached_depth = functools.cache(lambda: archive["depth"])
        def model(x): return add_notch(x, cached_depth())
        """,
    "object that cannot be inspected": """
        class Opaque:
            def __getattribute__(self, name): raise KeyError(name)
        opaque = Opaque()
        def model(x): return add_notch(x, DEPTH if opaque is not None else 0)
        """,
    "converted global": """
        depth, last_report = DEPTH, time.time()
        def model(x):
            global depth, last_report
            depth = float(depth)
            if time.time() - last_report > 1e6: last_report = time.time()
            return add_notch(x, depth)
        """,
    "timedelta": "span = datetime.timedelta(DEPTH)\ndef model(x): return add_notch(x, span.days)",
    "date": "start = datetime.date(2001, 5, DEPTH)\ndef model(x): return add_notch(x, start.day)",
    "array module": "data = array.array('i', [DEPTH])\ndef model(x): return add_notch(x, data[0])",
    "dictionary with unused keys": """
        options = {"notch": {"depth": DEPTH, "created": time.time()}, "scale": 1, "created": time.time()}
        def model(x): return add_notch(x, options["notch"]["depth"] * options.get("scale", 1))
        """,
    "dictionary that is also iterated": """
        options = {"scale": 1, "depth": DEPTH}
        def model(x): return add_notch(x, options["scale"] * sum(options.values()))
        """,
    "file": """
        open("depth.txt", "w").write("DEPTH")
        def model(x): return add_notch(x, np.loadtxt("depth.txt"))
        """,
}


def define_model(source: str, depth: int) -> dict:
    namespace = {"__name__": __name__}
    exec(PREAMBLE + dedent(source).replace("DEPTH", str(depth)), namespace)  # noqa: S102
    return namespace


def run_model(namespace: dict, **settings):
    settings = {"ess": 200, "vectorize": True, "output": "run.h5", **namespace["keywords"], **settings}
    return jaunt.sample(namespace["model"], {"x": "uniform(-4, 4)"}, progress=False, **settings)


@pytest.mark.parametrize("name", MODELS)
def test_only_a_changed_definition_is_rejected(name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.chdir(tmp_path)
    namespace = define_model(MODELS[name], 1)
    run_model(namespace)
    run_model(namespace, ess=2000)
    run_model(define_model("\n# A comment.\n" + dedent(MODELS[name]), 1))
    with pytest.raises(jaunt.InputError, match="the model changed, in (log_likelihood|args)"):
        run_model(define_model(MODELS[name], 2))


def compute_value_fingerprints(value: object) -> dict:
    model = SimpleNamespace(log_likelihood=len, derived={}, gradient=None, args=[value], kwargs={})
    return compute_fingerprints(model)


@pytest.mark.parametrize(
    "expression",
    [
        "pd.Timestamp(2001, 5, day)",
        "pd.Period(f'2001-05-0{day}')",
        "pd.Series([0.5], index=[day])",
        "pd.DataFrame({'flux': [0.5]}, index=pd.to_datetime([f'2001-05-0{day}'], utc=True))",
    ],
)
def test_pandas_times_and_indexes_are_hashed(expression: str):
    pandas = pytest.importorskip("pandas")
    first, repeated, changed = (
        compute_value_fingerprints(eval(expression, {"pd": pandas, "day": day})) for day in (1, 1, 2)
    )
    assert first == repeated and first.keys() == changed.keys() and first != changed


@pytest.mark.parametrize("kind", ["memmap", "h5py"])
def test_large_lazy_array_is_hashed_by_slices(kind: str, tmp_path: Path):
    shape = (3000, 5000)
    if kind == "memmap":
        grid = np.memmap(tmp_path / "grid", float, "w+", shape=shape)
    else:
        file = pytest.importorskip("h5py").File(tmp_path / "grid", "w")
        grid = file.create_dataset("grid", shape, float, chunks=(50, 50))
    original = compute_value_fingerprints(grid)
    grid[1, 0] = 1  # Outside of the slices.
    assert compute_value_fingerprints(grid) == original
    grid[-1, -1] = 1
    assert compute_value_fingerprints(grid) != original


def test_fix_of_an_exception_resumes(tmp_path: Path, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.chdir(tmp_path)
    source = """
        calls = iter(range(10**9))
        def model(x):
            if next(calls) > 10**9: raise ArithmeticError
            return add_notch(x, 1)
        """
    namespace = define_model(source, 1)
    run_model(namespace)
    namespace["calls"] = iter(range(10**9 - 30, 10**10))
    with pytest.raises(ArithmeticError):
        run_model(namespace, ess=10**6)
    assert run_model(define_model(MODELS["constant"], 1), ess=2000).converged


def test_rebuilt_library_is_reloaded(tmp_path: Path):
    for center in (-2, 3):
        source = f"double jaunt_log_likelihood(double* x) {{ double r = *x - {center}; return -50 * r * r; }}"
        (tmp_path / "model.c").write_text(source)
        subprocess.run(["cc", "-fPIC", "-shared", "model.c", "-o", "model.so"], cwd=tmp_path, check=True)
        model = jaunt.Compiled(library=tmp_path / "model.so")
        posterior = jaunt.sample(model, {"x": "uniform(-5, 5)"}, ess=200, progress=False)
        # The tolerance is 10 posterior standard deviations.
        assert posterior.summary["parameters"][0]["mean"] == pytest.approx(center, abs=1)
