#include "results/result_file.hpp"

#include <cstdint>
#include <numeric>
#include <ranges>
#include <set>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "results/draw_variable.hpp"
#include "storage/atomic_file.hpp"
#include "storage/file_descriptor.hpp"

namespace jaunt {
namespace {

using hdf5::ElementType;
using hdf5::Node;

// The elements of a vector variable are interleaved in chunks of this many values, which fit in the CPU
// cache.
constexpr std::size_t kChunkValueCount = 1 << 17;

Node add_coordinate_axis(const Node& group, const std::string& name,
                         const std::vector<std::int64_t>& labels) {
  Node axis = group.write_dataset(name, ElementType::int64, labels.data(), {labels.size()});
  axis.make_dimension_scale(name);
  return axis;
}

Node add_coordinate_axis(const Node& group, const std::string& name, std::size_t axis_length,
                         int first_label = 0) {
  std::vector<std::int64_t> labels(axis_length);
  std::iota(labels.begin(), labels.end(), first_label);
  return add_coordinate_axis(group, name, labels);
}

void create_draw_datasets(const Node& file, const std::vector<DrawVariable>& variables,
                          std::size_t chain_length, int first_index) {
  for (const char* name : {"posterior", "sample_stats"}) {
    const Node group = file.create_group(name);
    group.set_attribute("inference_library", "jaunt");
    const Node chain_axis = add_coordinate_axis(group, "chain", kOutputChainCount),
               draw_axis = add_coordinate_axis(group, "draw", chain_length);
    std::vector<Node> datasets;
    for (const DrawVariable& variable : variables) {
      if (variable.group_name != name) continue;
      hdf5::Shape shape{kOutputChainCount, chain_length};
      shape.append_range(variable.shape);
      const Node& dataset =
          datasets.emplace_back(group.create_dataset(variable.dataset_name, variable.type, shape));
      dataset.set_attribute("long_name", variable.name);
      for (int axis = 0; axis < std::ssize(variable.shape); ++axis) {
        add_coordinate_axis(group, variable.get_element_axis_name(axis), variable.shape[axis], first_index)
            .attach_to_datasets({&dataset, 1}, 2 + axis);
      }
    }
    chain_axis.attach_to_datasets(datasets, 0);
    draw_axis.attach_to_datasets(datasets, 1);
  }
}

/// Returns the paths of all groups and datasets, which the file lacks while the run is in warm-up.
std::set<std::string> list_generated_paths(const std::vector<DrawVariable>& variables) {
  std::set<std::string> paths{"mode_history", "mode_history/share", "mode_history/sweep",
                              "mode_history/mode"};
  for (const DrawVariable& variable : variables) {
    const std::string& group = variable.group_name;
    paths.insert({group, group + "/chain", group + "/draw", variable.get_dataset_path()});
    for (std::size_t axis = 0; axis < variable.shape.size(); ++axis)
      paths.insert(group + "/" + variable.get_element_axis_name(axis));
  }
  return paths;
}

// The paths are relative to the result file, so that they remain valid if their directory is moved.
std::string format_input_paths(const std::vector<std::filesystem::path>& input_paths,
                               const std::filesystem::path& result_path) {
  std::string text;
  std::error_code ignored_error;
  for (const auto& path : input_paths)
    text +=
        std::filesystem::proximate(path, get_parent_directory(result_path), ignored_error).string() + '\n';
  return text;
}

void write_mode_history(const Node& file, const ModeHistory& history) {
  if (history.mode_fractions.empty() || history.mode_fractions.front().empty()) return;
  const std::size_t mode_count = history.mode_fractions.front().size();
  std::vector<double> mode_fractions;
  for (const auto& row : history.mode_fractions) {
    mode_fractions.insert(mode_fractions.end(), row.begin(), row.end());
    mode_fractions.resize((&row - history.mode_fractions.data() + 1) * mode_count);
  }
  const Node group = file.create_group("mode_history");
  const Node dataset = group.write_dataset("share", ElementType::float64, mode_fractions.data(),
                                           {history.mode_fractions.size(), mode_count});
  add_coordinate_axis(group, "sweep", history.sweep_indices).attach_to_datasets({&dataset, 1}, 0);
  add_coordinate_axis(group, "mode", mode_count).attach_to_datasets({&dataset, 1}, 1);
}

/// Writes `draws` starting at `first_index`. The writes are collective, so every rank makes as many as
/// `max_draw_count` draws require.
void write_variable(const Communicator& communicator, const Node& dataset, const DrawVariable& variable,
                    MatrixView<const double> draws, std::size_t first_index, std::size_t max_draw_count,
                    std::size_t chain_length) {
  const int row_count = variable.get_row_count();
  const std::size_t chunk_length =
      row_count == 1 ? max_draw_count : std::max<std::size_t>(kChunkValueCount / row_count, 1);
  std::vector<double> buffer(
      row_count == 1 ? 1 : std::max<std::size_t>(std::min(chunk_length, draws.column_count), 1) * row_count);
  for (std::size_t offset = 0; offset < max_draw_count; offset += chunk_length) {
    const std::size_t draw_count =
        std::min(chunk_length, draws.column_count - std::min(offset, draws.column_count));
    const double* values = row_count == 1 && draw_count > 0 ? draws[variable.first_row] : buffer.data();
    for (std::size_t i = 0; i < draw_count && row_count > 1; ++i) {
      for (int r = 0; r < row_count; ++r)
        buffer[i * row_count + r] = draws[variable.first_row + r][offset + i];
    }
    communicator.run_and_propagate_errors([&] {
      const auto hyperslabs = variable.compute_hyperslabs(first_index + offset, draw_count, chain_length);
      if (variable.type == ElementType::float64)
        return dataset.write_values(variable.type, values, hyperslabs);
      // The buffer must not be null on a rank that has no draws.
      std::vector<std::int32_t> integers(draw_count * row_count + 1);
      for (std::size_t i = 0; i + 1 < integers.size(); ++i)
        integers[i] = static_cast<std::int32_t>(values[i]);
      dataset.write_values(variable.type, integers.data(), hyperslabs);
    });
  }
}

void write_draws(const Communicator& communicator, const Node& file,
                 const std::vector<DrawVariable>& variables, const Draws& draws, std::size_t chain_length) {
  // Trailing draws are dropped so that all chains have the same length.
  const std::size_t total_draw_count = kOutputChainCount * chain_length;
  for (const Draws::Segment& segment : draws.segments) {
    const std::size_t first_index =
        std::min(segment.first_walker_index * draws.draws_per_walker, total_draw_count);
    const MatrixView<const double> values = segment.values.get_view().slice_columns(
        0, std::min(segment.values.get_column_count(), total_draw_count - first_index));
    const auto max_draw_count =
        static_cast<std::size_t>(communicator.all_reduce_max(static_cast<double>(values.column_count)));
    for (const DrawVariable& variable : variables) {
      write_variable(communicator, file.open_child(variable.get_dataset_path()), variable, values,
                     first_index, max_draw_count, chain_length);
    }
  }
}

}  // namespace

void write_result_file(const ResultDestination& destination, const RunRecord& record, const Draws& draws,
                       const ModeHistory& history, const RunInputs& inputs) {
  const std::vector<DrawVariable> variables = make_draw_variables(record.summary);
  const std::size_t chain_length = draws.walker_count * draws.draws_per_walker / kOutputChainCount;
  const auto create_layout = [&](const Node& file) {
    file.set_attribute("settings", inputs.settings_text);
    file.set_attribute("inputs", format_input_paths(inputs.table_paths, destination.path));
    file.set_attribute("draws_per_walker", static_cast<std::int64_t>(draws.draws_per_walker));
    if (chain_length > 0) create_draw_datasets(file, variables, chain_length, record.summary.first_index);
    write_mode_history(file, history);
  };
  const auto write_shards = [&](const Node& file) {
    if (chain_length > 0) write_draws(destination.communicator, file, variables, draws, chain_length);
  };
  const std::size_t value_count = (variables.back().first_row + 1) * kOutputChainCount * chain_length +
                                  history.sweep_indices.size() * record.summary.modes.size();
  const std::size_t byte_count =
      value_count * sizeof(double) + inputs.settings_text.size() + 1024 * variables.size();
  replace_result_file(destination, to_json(record), {"sample", byte_count, create_layout, write_shards},
                      list_generated_paths(variables));
}

std::vector<std::filesystem::path> read_input_paths(const std::filesystem::path& path) {
  const Node file = open_jaunt_file(path);
  if (!file.has_attribute("inputs")) return {};
  const std::filesystem::path directory = std::filesystem::canonical(path).parent_path();
  std::vector<std::filesystem::path> input_paths;
  for (const auto line : file.read_string_attribute("inputs") | std::views::split('\n')) {
    if (!line.empty()) input_paths.push_back(directory / std::string_view(line));
  }
  return input_paths;
}

ResultFile::ResultFile(const std::filesystem::path& path) : file_(open_jaunt_file(path)) {
  try {
    if (read_file_kind(file_) != "sample")
      throw RunError("the file kind is " + read_file_kind(file_) + ", which contains no draws");
    record_ = parse_run_record(file_.read_string_attribute("summary"));
    if (file_.has_child("posterior"))
      draw_count_ = kOutputChainCount * file_.open_child("posterior/draw").get_element_count();
  } catch (const RunError& error) {
    throw InputError(format_text("cannot read {}: {}", path.string(), error.what()));
  }
}

std::size_t ResultFile::read_draws_per_walker() const {
  return file_.read_integer_attribute("draws_per_walker");
}

ModeHistory ResultFile::read_mode_history() const {
  ModeHistory history;
  if (!file_.has_child("mode_history")) return history;
  const Node sweeps = file_.open_child("mode_history/sweep"),
             mode_fractions = file_.open_child("mode_history/share");
  history.sweep_indices.resize(sweeps.get_element_count());
  sweeps.read_values(ElementType::int64, history.sweep_indices.data());
  const std::size_t mode_count = mode_fractions.get_shape().at(1);
  for (std::size_t i = 0; i < history.sweep_indices.size(); ++i) {
    const hdf5::Hyperslab row{{i, 0}, {1, mode_count}};
    mode_fractions.read_values(ElementType::float64, history.mode_fractions.emplace_back(mode_count).data(),
                               {&row, 1});
  }
  return history;
}

PaddedMatrix<double> ResultFile::read_draws(std::size_t first_index, std::size_t draw_count) const {
  const std::vector<DrawVariable> variables = make_draw_variables(record_.summary);
  PaddedMatrix<double> matrix(variables.back().first_row + 1, draw_count);
  if (draw_count == 0) return matrix;
  std::vector<double> buffer;
  for (const DrawVariable& variable : variables) {
    const Node dataset = file_.open_child(variable.get_dataset_path());
    const int row_count = variable.get_row_count();
    const std::size_t chunk_length = kChunkValueCount / row_count + 1;
    for (std::size_t offset = 0; offset < draw_count; offset += chunk_length) {
      const std::size_t chunk_draw_count = std::min(chunk_length, draw_count - offset);
      buffer.resize(chunk_draw_count * row_count);
      dataset.read_values(ElementType::float64, buffer.data(),
                          variable.compute_hyperslabs(first_index + offset, chunk_draw_count,
                                                      draw_count_ / kOutputChainCount));
      for (int r = 0; r < row_count; ++r) {
        double* row = matrix[variable.first_row + r] + offset;
        for (std::size_t i = 0; i < chunk_draw_count; ++i) row[i] = buffer[i * row_count + r];
      }
    }
  }
  return matrix;
}

}  // namespace jaunt
