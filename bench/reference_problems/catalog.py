"""The registry of reference problems and their groups, indexed by name."""

from collections.abc import Callable, Iterable

from . import built_in, complex_posteriors, edge_cases, published_data, unequal_modes
from .generator import GeneratedMixture
from .problem import Problem, make_builtin_problem

# The numeric suffix of a name such as shells-5 is the factory's argument: the dimension or the seed.
PROBLEM_FAMILIES: dict[str, Callable[[int], Problem]] = {
    "rotated-bananas": complex_posteriors.make_rotated_bananas_problem,
    "shells": complex_posteriors.make_shells_problem,
    "needle": complex_posteriors.make_narrow_mode_problem,
    "unequal": unequal_modes.make_unequal_problem,
    "unequal-skewed": unequal_modes.make_unequal_skewed_problem,
    "generated": lambda seed: GeneratedMixture(seed).make_problem(),
}
FIXED_PROBLEMS: dict[str, Callable[[], Problem]] = {
    "eggbox-2": lambda: make_builtin_problem("eggbox-2", built_in.compute_eggbox_reference()),
    "muller-brown": lambda: make_builtin_problem("muller-brown", built_in.compute_muller_brown_reference()),
    "scales": edge_cases.make_mixed_scales_problem,
    "julian-dates": edge_cases.make_julian_dates_problem,
    "bounds": edge_cases.make_boundary_mass_problem,
    "seam": edge_cases.make_periodic_boundary_problem,
    "plateau": edge_cases.make_plateau_problem,
    "terraces": edge_cases.make_piecewise_constant_problem,
    "mostly-impossible": edge_cases.make_small_support_problem,
    "unused": edge_cases.make_unused_parameters_problem,
    "ridge": edge_cases.make_ridge_problem,
    "starved": edge_cases.make_insufficient_budget_problem,
    "improper": edge_cases.make_improper_problem,
    "unidentified": edge_cases.make_unidentified_problem,
    "flat-ridge": edge_cases.make_flat_ridge_problem,
    "centred-hierarchy": complex_posteriors.make_centered_hierarchy_problem,
    "eccentric-orbit": complex_posteriors.make_eccentric_orbit_problem,
    "gapped-orbit": lambda: complex_posteriors.make_eccentric_orbit_problem(has_gap=True),
    "hidden-needle": lambda: complex_posteriors.make_narrow_mode_problem(4, has_small_basin=True),
}
GROUPS = {
    "built-in": "gauss-32 banana-8 funnel-10 mixture-10 skew-20 eggbox-2 muller-brown".split(),
    "real": list(published_data.REFERENCE_SOLUTIONS),
    "edge-cases": "scales julian-dates bounds seam plateau terraces mostly-impossible unused ridge".split(),
    "hard": "rotated-bananas-8 centred-hierarchy shells-2 shells-5 needle-2 needle-4 eccentric-orbit".split(),
    "limits": "gapped-orbit hidden-needle".split(),
    "unequal": "unequal-1 unequal-10 unequal-skewed-5".split(),
    "expected-failures": "starved improper unidentified flat-ridge".split(),
}
GROUPS["all"] = [name for names in GROUPS.values() for name in names]


def expand_groups(names: Iterable[str]) -> list[str]:
    return [member for name in names for member in GROUPS.get(name, [name])]


def make_problem(name: str) -> Problem:
    family, _, suffix = name.rpartition("-")
    if name in FIXED_PROBLEMS:
        return FIXED_PROBLEMS[name]()
    if name in published_data.REFERENCE_SOLUTIONS:
        return published_data.make_problem(name)
    if family in PROBLEM_FAMILIES and suffix.isdigit():
        return PROBLEM_FAMILIES[family](int(suffix))
    if family in built_in.PROBLEM_FAMILIES and suffix.isdigit():
        return make_builtin_problem(name, built_in.PROBLEM_FAMILIES[family](int(suffix)))
    raise SystemExit(f"unknown problem or group {name!r}; see bench/accuracy.py --help")
