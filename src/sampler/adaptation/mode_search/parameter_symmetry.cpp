#include "sampler/adaptation/mode_search/parameter_symmetry.hpp"

#include <map>
#include <numeric>
#include <ranges>
#include <string>
#include <tuple>

#include "model/priors/call_expression.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {
namespace {

// The family, the size, the constants, and the text of a prior whose arguments depend on other parameters.
using ExchangeabilityKey = std::tuple<std::size_t, int, std::array<double, 6>, std::string>;

ExchangeabilityKey make_exchangeability_key(const ParameterLayout::Entry& entry) {
  const Prior& prior = entry.prior;
  if (const CallExpression call = parse_call_expression(entry.parameter.prior); call.has_references())
    return {prior.family->index, entry.size, {prior.lower, prior.upper}, format_call_expression(call)};
  return {prior.family->index,
          entry.size,
          {prior.location, prior.scale, prior.shape, prior.second_shape, prior.lower, prior.upper},
          ""};
}

}  // namespace

ParameterSymmetries::ParameterSymmetries(const SearchSpace& space)
    : space_(&space), component_by_coordinate_(space.get_dimension()) {
  const std::vector<ParameterSpace::ParameterBlock>& blocks = space.get_parameter_space().get_blocks();
  const ParameterLayout layout(space.get_parameter_space().get_parameters());
  std::map<ExchangeabilityKey, ExchangeableSet> sets_by_prior;
  for (const ParameterLayout::Entry& entry : layout.get_entries()) {
    const Prior& prior = entry.prior;
    if (prior.family == PriorFamily::fixed) continue;
    ExchangeableSet& parameters = sets_by_prior[make_exchangeability_key(entry)];
    parameters.first_elements.push_back(entry.first_element);
    parameters.element_count = entry.size;
    // A vector may hold one value for each component, or a row of several.
    constexpr int kMaxRowSize = 4;
    for (int row_size = 1; row_size <= std::min(kMaxRowSize, entry.size / 2); ++row_size) {
      if (entry.size % row_size != 0 || entry.parameter.ordered) continue;
      exchangeable_sets_.push_back({std::views::iota(entry.first_element, entry.first_element + entry.size) |
                                        std::views::stride(row_size) | std::ranges::to<std::vector>(),
                                    row_size});
    }

    const auto block =
        std::ranges::find(blocks, entry.first_element, &ParameterSpace::ParameterBlock::first_element);
    if (entry.size == 1 || prior.family == PriorFamily::dirichlet || block == blocks.end()) continue;
    vectors_.push_back(
        {block->first_coordinate, entry.size,
         entry.parameter.ordered && std::ranges::contains(space.get_intervals(), block->first_coordinate,
                                                          &SearchSpace::Interval::first_coordinate)});
    for (int k = 0; k < entry.size; ++k)
      component_by_coordinate_[block->first_coordinate + k] = {entry.size, k};
  }
  for (ExchangeableSet& parameters : sets_by_prior | std::views::values) {
    if (parameters.first_elements.size() > 1) exchangeable_sets_.push_back(std::move(parameters));
  }
}

// A component has one member in each of several sets. Unrelated parameters can share a prior, so a set may
// take no part, or have further members before or after those of the components.
void ParameterSymmetries::exchange_components(Eigen::MatrixXd& x, RandomStream& random) const {
  const std::size_t component_count = exchangeable_sets_[random.draw_index(exchangeable_sets_.size())]
                                          .first_elements.size(),
                    first = random.draw_index(component_count),
                    second = (first + 1 + random.draw_index(component_count - 1)) % component_count;
  const bool includes_all_sets = random.draw_index(2) == 0;
  for (const auto& [first_elements, element_count] : exchangeable_sets_) {
    if (first_elements.size() < component_count) continue;
    const std::size_t surplus = first_elements.size() - component_count;
    if (!(includes_all_sets && surplus == 0) && random.draw_index(2) == 0) continue;
    const std::size_t offset = random.draw_index(2) * surplus;
    x.middleRows(first_elements[offset + first], element_count)
        .swap(x.middleRows(first_elements[offset + second], element_count));
  }
}

Eigen::MatrixXd ParameterSymmetries::apply_random_map(const Eigen::MatrixXd& y, RandomStream random) const {
  if (!exchangeable_sets_.empty() && random.draw_index(2) == 0) {
    Eigen::MatrixXd x = space_->compute_model_points(y);
    exchange_components(x, random);
    return space_->to_search_space(x);
  }
  // Reflects a range of coordinates about the prior's center: one, all or any number, equally often.
  const auto d = static_cast<std::uint64_t>(y.rows());
  const std::uint64_t count = std::array{std::uint64_t{1}, d, 1 + random.draw_index(d)}[random.draw_index(3)],
                      first_coordinate = random.draw_index(d - count + 1);
  Eigen::MatrixXd reflected = y;
  reflected.middleRows(static_cast<Eigen::Index>(first_coordinate), static_cast<Eigen::Index>(count)) *= -1;
  return reflected;
}

void ParameterSymmetries::sort_components(Eigen::Ref<Eigen::VectorXd> y,
                                          bool includes_preceding_vectors) const {
  for (const CoordinateVector& ordered : vectors_) {
    const double* values = y.data() + ordered.first_coordinate;
    if (!ordered.is_sortable || std::is_sorted(values, values + ordered.size)) continue;
    auto order = std::ranges::to<std::vector>(std::views::iota(0, ordered.size));
    std::ranges::stable_sort(order, {}, [&](int k) { return values[k]; });
    for (const CoordinateVector& vector : vectors_) {
      if (vector.size != ordered.size ||
          (vector.first_coordinate < ordered.first_coordinate && !includes_preceding_vectors))
        continue;
      const Eigen::VectorXd unsorted = y.segment(vector.first_coordinate, vector.size);
      for (int k = 0; k < vector.size; ++k) y[vector.first_coordinate + k] = unsorted[order[k]];
    }
  }
}

bool ParameterSymmetries::belong_to_same_component(Eigen::Index a, Eigen::Index b) const {
  return component_by_coordinate_[a].first > 0 && component_by_coordinate_[a] == component_by_coordinate_[b];
}

}  // namespace jaunt
