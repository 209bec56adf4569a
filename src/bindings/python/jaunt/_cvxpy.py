"""The CVXPY solver. `jaunt` imports this module, and with it CVXPY, only when `jaunt.CvxpySolver` is used."""

from typing import Any

from cvxpy import settings
from cvxpy.constraints import SvecPSD
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from cvxpy.utilities.psd_utils import TriangleKind

from ._conic import Cone, solve_conic

DEFAULT_GAP = 1e-5  # The tolerance that CVXPY gives SCS.
MAX_INACCURATE_ERROR = 1e-3  # A run that does not converge is reported as a solver error above this.
STATUSES = {"optimal": settings.OPTIMAL, "infeasible": settings.INFEASIBLE, "unbounded": settings.UNBOUNDED}


class CvxpySolver(ConicSolver):  # type: ignore[misc]
    """`problem.solve(solver=jaunt.CvxpySolver(), **keywords)` passes its keywords to `solve_sdp`.

    It accepts linear, second-order cone and semidefinite constraints. `problem.solver_stats.extra_stats` is
    the `SdpSolution` of the converted problem.
    """

    SUPPORTED_CONSTRAINTS = (*ConicSolver.SUPPORTED_CONSTRAINTS, SvecPSD)
    REQUIRES_CONSTR = True
    PSD_TRIANGLE_KIND = TriangleKind.LOWER  # By columns, which is the upper triangle by rows.
    PSD_SQRT2_SCALING = True

    def name(self) -> str:
        return "JAUNT"

    def import_solver(self) -> None:
        pass

    def cite(self, data: Any) -> str:
        return "@misc{jaunt, title = {jaunt}, author = {{The jaunt authors}}}"

    def solve_via_data(
        self,
        data: Any,
        warm_start: bool,
        verbose: bool,
        solver_opts: dict[str, Any],
        solver_cache: Any = None,
    ) -> dict[str, Any]:
        dimensions = data[self.DIMS]
        options = {"progress": verbose, **solver_opts}
        if options.get("gap") is None:
            options["gap"] = DEFAULT_GAP
        options.pop("use_quad_obj", None)  # An option of CVXPY's own reductions.
        cone = Cone(dimensions.zero, dimensions.nonneg, dimensions.psd)
        solution = solve_conic(data[settings.C], data[settings.A], data[settings.B], cone, options)
        errors = [solution.sdp.summary[key] for key in ("gap", "infeasibility", "dual_residual")]
        is_usable = solution.sdp.finished and None not in errors and max(errors) <= MAX_INACCURATE_ERROR
        default_status = settings.OPTIMAL_INACCURATE if is_usable else settings.SOLVER_ERROR
        return {
            "status": STATUSES.get(solution.status, default_status),
            "value": data[settings.C] @ solution.primal if solution.primal.size > 0 else None,
            "primal": solution.primal,
            "eq_dual": solution.dual[: dimensions.zero],
            "ineq_dual": solution.dual[dimensions.zero :],
            "sdp": solution.sdp,
        }

    def invert(self, solution: dict[str, Any], inverse_data: Any) -> Any:
        result = super().invert(solution, inverse_data)
        result.attr |= {
            settings.SOLVE_TIME: solution["sdp"].summary["seconds"],
            settings.NUM_ITERS: solution["sdp"].summary["iterations"],
            settings.EXTRA_STATS: solution["sdp"],
        }
        return result
