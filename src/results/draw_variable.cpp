#include "results/draw_variable.hpp"

#include <ranges>
#include <set>
#include <span>

#include "core/format.hpp"

namespace jaunt {
namespace {

std::string escape_dataset_name(const std::string& name) {
  std::string text;
  for (const char character : name) {
    const auto code = static_cast<unsigned char>(character);
    const bool is_unsafe = character == '/' || character == '%' || code < ' ' || name == ".";
    text += is_unsafe ? format_text("%{:02X}", code) : std::string(1, character);
  }
  return text;
}

std::string format_element_name(const std::string& base_name, const hdf5::Shape& shape, std::size_t offset,
                                int first_index) {
  std::vector<std::size_t> indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    indices[axis] = first_index + (axis == 0 ? offset : offset % shape[axis]);
  return format_text("{}[{}]", base_name, join_text(indices, ","));
}

/// Returns the variable that begins with names[0]: an array if the following names complete one.
DrawVariable read_leading_variable(std::span<const std::string> names, int first_index) {
  const std::string &name = names.front(), base_name = name.substr(0, name.rfind('['));
  const std::size_t axis_count =
      first_index == 0 ? 1 : std::ranges::count(name.substr(base_name.size()), ',') + 1;
  hdf5::Shape shape(axis_count, 1);
  if (base_name.empty() || name != format_element_name(base_name, shape, 0, first_index))
    return {"posterior", name, escape_dataset_name(name)};
  // Each axis grows, from the last to the first, while the names have another complete slice of it.
  std::size_t element_count = 1;
  for (std::size_t axis = axis_count; axis-- > 0;) {
    const std::size_t slice_size = element_count;
    for (; element_count + slice_size <= names.size(); element_count += slice_size) {
      ++shape[axis];
      if (std::ranges::all_of(
              std::views::iota(element_count, element_count + slice_size), [&](std::size_t offset) {
                return names[offset] == format_element_name(base_name, shape, offset, first_index);
              }))
        continue;
      --shape[axis];
      break;
    }
  }
  return {"posterior", base_name, escape_dataset_name(base_name), 0, shape};
}

}  // namespace

std::vector<hdf5::Hyperslab> DrawVariable::compute_hyperslabs(std::size_t first_index, std::size_t draw_count,
                                                              std::size_t chain_length) const {
  std::vector<hdf5::Hyperslab> hyperslabs;
  for (const std::size_t end_index = first_index + draw_count; first_index < end_index;) {
    const std::size_t segment_length =
        std::min(end_index - first_index, chain_length - first_index % chain_length);
    hdf5::Hyperslab& hyperslab = hyperslabs.emplace_back(
        hdf5::Hyperslab{{first_index / chain_length, first_index % chain_length}, {1, segment_length}});
    hyperslab.start.resize(2 + shape.size());
    hyperslab.count.append_range(shape);
    first_index += segment_length;
  }
  return hyperslabs;
}

std::vector<DrawVariable> make_draw_variables(const Summary& summary) {
  std::vector<DrawVariable> variables;
  std::vector<std::string> names;
  for (const auto* estimates : {&summary.parameters, &summary.derived})
    names.append_range(*estimates | std::views::transform(&Estimate::name));
  int row = 0;
  for (; row < std::ssize(names); row += variables.back().get_row_count())
    variables.emplace_back(read_leading_variable(std::span(names).subspan(row), summary.first_index))
        .first_row = row;
  // The coordinate axes are datasets in the same group, so their names are reserved.
  std::set<std::string> used_names{"chain", "draw"};
  for (DrawVariable& variable : variables) {
    while (used_names.contains(variable.dataset_name) ||
           used_names.contains(variable.get_element_axis_name(0)))
      variable.dataset_name += '_';
    used_names.insert(variable.dataset_name);
    for (std::size_t axis = 0; axis < variable.shape.size(); ++axis)
      used_names.insert(variable.get_element_axis_name(axis));
  }
  for (const char* name : {"total_log_likelihood", "log_prior", "mode"}) {
    variables.push_back({"sample_stats", name, name, row++});
  }
  variables.back().type = hdf5::ElementType::int32;
  return variables;
}

}  // namespace jaunt
