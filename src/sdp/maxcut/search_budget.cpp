#include "sdp/maxcut/search_budget.hpp"

#include <cmath>

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

void SearchBudget::validate_ranges() const {
  if (seconds && !(*seconds >= 0 && std::isfinite(*seconds)))
    throw InputError(format_text("search_seconds must be finite and not negative, got {}", *seconds));
  if (sweeps && *sweeps < 0)
    throw InputError(format_text("search_sweeps must not be negative, got {}", *sweeps));
  if (seconds && sweeps) {
    throw InputError(format_text("search_seconds and search_sweeps are mutually exclusive, got {} and {}",
                                 *seconds, *sweeps));
  }
}

}  // namespace jaunt
