#include "sampler/moves/coordinate_subset.hpp"

#include <ranges>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "proposal/mixture/marginal_proposal.hpp"

namespace jaunt {

std::vector<int> resolve_coordinate_indices(const ParameterSpace& space,
                                            const std::vector<std::string>& names) {
  if (names.empty()) return std::ranges::to<std::vector>(std::views::iota(0, space.get_dimension()));
  std::set<int> selected_indices;
  for (const std::string& name : names) {
    std::vector<std::string> valid_names;
    for (const ParameterSpace::ParameterBlock& block : space.get_blocks()) {
      const std::string& element_name = space.get_element_names()[block.first_element];
      const std::string parameter_name =
          element_name.ends_with(']') ? element_name.substr(0, element_name.rfind('[')) : element_name;
      valid_names.push_back(parameter_name);
      if (block.coordinate_count == 1) valid_names.push_back(element_name);
      if (name == parameter_name || (name == element_name && block.coordinate_count == 1))
        selected_indices.insert_range(
            std::views::iota(block.first_coordinate, block.first_coordinate + block.coordinate_count));
    }
    if (std::find(valid_names.begin(), valid_names.end(), name) == valid_names.end()) {
      throw InputError(
          format_text("teleported: {} is not a free parameter, nor an element that can be updated "
                      "independently; the nearest is {}",
                      quote_text(name), quote_text(find_nearest_choice(name, valid_names))));
    }
  }
  return {selected_indices.begin(), selected_indices.end()};
}

CoordinateSubset::CoordinateSubset(const ParameterSpace& space, const MixtureProposal& mixture,
                                   const std::vector<std::string>& names)
    : coordinates(resolve_coordinate_indices(space, names)),
      marginal_proposal(marginalize_proposal(mixture, coordinates)),
      is_full_space(size() == space.get_dimension()) {}

void CoordinateSubset::gather_rows(MatrixView<const double> z, MatrixView<double> subset_points) const {
  for (int r = 0; r < size(); ++r) std::copy_n(z[coordinates[r]], z.column_count, subset_points[r]);
}

void CoordinateSubset::scatter_rows(MatrixView<const double> subset_points, MatrixView<double> z) const {
  for (int r = 0; r < size(); ++r) std::copy_n(subset_points[r], z.column_count, z[coordinates[r]]);
}

}  // namespace jaunt
