"""Models of published data sets, which are stored outside the repository. The reference values come from the
data directory's README."""

import itertools

from .problem import ROOT, SHARED_DIRECTORY, Mode, Moments, Problem, ReferenceSolution, make_indexed_names


def make_reference_moments(mean: float, sd: float, relative_error: float = 0.005) -> Moments:
    return Moments(mean, sd, relative_error * sd)


def make_galaxies_reference() -> ReferenceSolution:
    """By symmetry, each ordering of the three clusters has a sixth of the mass."""
    permutations = itertools.permutations([10.0, 21.0, 32.0])
    modes = [
        Mode(1 / 6, dict(zip(make_indexed_names(3, "mean[{}]"), permutation, strict=True)))
        for permutation in permutations
    ]
    return ReferenceSolution(
        dict.fromkeys(make_indexed_names(3, "weight[{}]"), Moments(1 / 3, None)), -226.794, modes, 0.02
    )


LYNX_HARE = {
    "alpha": (0.5469, 0.0631),
    "beta": (0.02775, 0.00415),
    "gamma": (0.8001, 0.0894),
    "delta": (0.02409, 0.00353),
    "u0": (34.04, 2.92),
    "v0": (5.936, 0.531),
    "s1": (0.2481, 0.0433),
    "s2": (0.2510, 0.0436),
}
K2_24 = {
    "k[0]": make_reference_moments(4.565, 0.750),
    "k[1]": make_reference_moments(3.753, 0.833),
    "jit": make_reference_moments(2.215, 0.303),
    "dvdt": make_reference_moments(-0.02986, 0.02164),
    "curv": make_reference_moments(0.001890, 0.000677),
}
EIGHT_SCHOOLS = {
    "mu": make_reference_moments(4.3968, 3.3177, 1e-4),
    "tau": make_reference_moments(3.5977, 3.22, 1e-4),
}
REFERENCE_SOLUTIONS = {
    "k2-24": ReferenceSolution(K2_24, -103.350, (), 0.01),
    "eight-schools": ReferenceSolution(EIGHT_SCHOOLS, -31.3113, (), 0.01),
    "galaxies": make_galaxies_reference(),
    "lynx-hare": ReferenceSolution(
        {name: make_reference_moments(*values, 0.03) for name, values in LYNX_HARE.items()}, None
    ),
    "eprv3": ReferenceSolution(
        {"period": make_reference_moments(42.063, 0.145), "jit": make_reference_moments(2.341, 0.137)},
        -489.760,
        (),
        0.01,
    ),
}


def make_problem(name: str) -> Problem:
    data_path = SHARED_DIRECTORY / "data" / f"{name}.csv"
    if not data_path.is_file():
        raise SystemExit(
            f"{name} needs {data_path}; set JAUNT_SHARED to the directory that contains problems/"
        )
    return Problem(
        REFERENCE_SOLUTIONS[name],
        ROOT / "tests" / "problems" / f"{name}.toml",
        settings=[f"model.data={data_path}"],
    )
