#include "sdp/general/program_algorithm.hpp"

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

std::string get_status_name(const ProgramResult& result) {
  if (result.defect == ProgramDefect::none) return result.is_converged ? "optimal" : "not_converged";
  return result.defect == ProgramDefect::infeasible ? "infeasible" : "unbounded";
}

void validate_trace(double fixed_trace, std::optional<double> trace_limit) {
  if (!trace_limit || fixed_trace <= *trace_limit * (1 + 1e-9)) return;
  throw InputError(
      format_text("the constraints fix Tr Y at {:.10g}, so the problem is infeasible with the trace limit {}",
                  fixed_trace, *trace_limit));
}

}  // namespace jaunt
