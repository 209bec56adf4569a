#include "model/transforms/hierarchy_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>

#include "core/format.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

/// 4096 draws detect an invalid region that changes the log evidence by 0.002, with probability 0.9997. A
/// large model gets fewer.
constexpr int kMaxCheckedBatchCount = 256, kMaxCheckedValueCount = 1 << 20;

[[noreturn]] void throw_argument_error(const ParameterSpace& space, const ConditionalEntry& conditional,
                                       MatrixView<const double> x, int k) {
  std::set<std::string> assignments;
  for (const Expression& argument : conditional.prior.arguments) {
    for (const Expression::Reference& reference : argument.references) {
      const int element = reference.first_element + reference.stride * k;
      assignments.insert(format_text("{} = {:.4g}", space.get_element_names()[element], x[element][0]));
    }
  }
  const Parameter& parameter = conditional.entry->parameter;
  throw InputError(
      format_text("parameter {}: prior {} is undefined at {}, which the priors allow; a scale, rate or shape "
                  "must be positive, and a "
                  "must be less than b. Set lower, or change the priors",
                  quote_text(parameter.name), quote_text(parameter.prior), join_text(assignments, ", ")));
}

}  // namespace

void check_conditional_arguments(const ParameterSpace& space, std::span<const ConditionalEntry> entries) {
  if (entries.empty()) return;
  const Parameterization parameterization = space.make_parameterization(TransformKind::normal_score);
  PaddedMatrix<double> z(space.get_dimension(), kLanes), x(space.get_element_count(), kLanes);
  RandomStream random{RandomKey(1)["argument check"]};
  const int batch_count =
      std::clamp(kMaxCheckedValueCount / int{kLanes} / space.get_dimension(), 1, kMaxCheckedBatchCount);
  for (int batch = 0; batch < batch_count; ++batch) {
    for (int r = 0; r < z.get_row_count(); ++r)
      std::generate_n(z[r], kLanes, [&] { return random.draw_normal(); });
    std::array<double, kLanes> log_prior{}, values{};
    space.to_model_space(parameterization, z, x, log_prior.data());
    std::array<bool, kLanes> has_overflowed{};
    for (const ConditionalEntry& conditional : entries) {
      for (int k = 0; k < conditional.entry->size; ++k) {
        for (int a = 0;
             a < ConditionalPrior::kArgumentCount && (k == 0 || conditional.prior.is_elementwise()); ++a) {
          conditional.prior.arguments[a].evaluate_columns(x, k, values.data());
          for (std::size_t i = 0; i < kLanes; ++i) {
            if (!has_overflowed[i] &&
                (std::isnan(values[i]) || (a != ConditionalPrior::kLocation && values[i] < 0)))
              throw_argument_error(space, conditional, x.get_view().slice_columns(i, 1), k);
          }
        }
        for (std::size_t i = 0; i < kLanes; ++i)
          has_overflowed[i] |= !std::isfinite(x[conditional.entry->first_element + k][i]);
      }
    }
  }
}

}  // namespace jaunt
