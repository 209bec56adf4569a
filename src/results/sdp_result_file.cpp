#include "results/sdp_result_file.hpp"

#include <string>
#include <vector>

namespace jaunt {
namespace {

using hdf5::ElementType;

/// A non-owning view of an array to be written to a result file.
struct SdpDataset {
  std::string name;
  ElementType type;
  const void* values;
  hdf5::Shape shape;
};

SdpDataset make_vertex_name_dataset(std::string_view vertex_names) {
  return {"vertex_names", ElementType::uint8, vertex_names.data(), {vertex_names.size()}};
}

void write_sdp_datasets(const ResultDestination& destination, const SdpRecord& record,
                        std::vector<SdpDataset> datasets) {
  const GapHistory& history = record.history;
  const hdf5::Shape history_shape{history.iterations.size()};
  datasets.insert(
      datasets.end(),
      {{"history_iteration", ElementType::int64, history.iterations.data(), history_shape},
       {"history_objective", ElementType::float64, history.objectives.data(), history_shape},
       {"history_upper_bound", ElementType::float64, history.upper_bounds.data(), history_shape}});
  std::size_t byte_count = 0;
  for (const SdpDataset& dataset : datasets)
    byte_count += Archive::get_element_size(dataset.type) * dataset.shape[0] *
                  (dataset.shape.size() > 1 ? dataset.shape[1] : 1);
  const auto create_layout = [&](const hdf5::Node& file) {
    for (const SdpDataset& dataset : datasets)
      file.write_dataset(dataset.name, dataset.type, dataset.values, dataset.shape);
  };
  replace_result_file(destination, record.json, {record.kind, byte_count, create_layout});
}

}  // namespace

void write_max_cut_file(const ResultDestination& destination, const SdpRecord& record,
                        const MaxCutResult& result, std::string_view vertex_names) {
  write_sdp_datasets(destination, record,
                     {{"side", ElementType::uint8, result.sides.data(), {result.sides.size()}},
                      make_vertex_name_dataset(vertex_names)});
}

void write_qubo_file(const ResultDestination& destination, const SdpRecord& record, const QuboResult& result,
                     std::string_view variable_names) {
  write_sdp_datasets(destination, record,
                     {{"x", ElementType::uint8, result.x.data(), {result.x.size()}},
                      {"variable_names",
                       ElementType::uint8,
                       std::as_bytes(std::span(variable_names)).data(),
                       {variable_names.size()}}});
}

void write_program_file(const ResultDestination& destination, const SdpRecord& record) {
  write_sdp_datasets(destination, record, {});
}

void write_embedding_file(const ResultDestination& destination, const SdpRecord& record,
                          const EmbeddingResult& result, std::span<const float> coordinates,
                          std::string_view vertex_names) {
  const std::size_t label_count = result.labels.size();
  write_sdp_datasets(
      destination, record,
      {{"label", ElementType::int32, result.labels.data(), {label_count}},
       {"embedding", ElementType::float32, coordinates.data(), {label_count, result.dimension}},
       make_vertex_name_dataset(vertex_names)});
}

std::optional<SdpRecord> read_sdp_record(const std::filesystem::path& path) {
  const hdf5::Node file = open_jaunt_file(path);
  SdpRecord record{read_file_kind(file), ""};
  if (record.kind != "maxcut" && record.kind != "qubo" && record.kind != "sdp" && record.kind != "embed")
    return std::nullopt;
  record.json = file.read_string_attribute("summary");
  const auto read_dataset = [&](const std::string& name, ElementType type, auto& values) {
    const hdf5::Node dataset = file.open_child(name);
    values.resize(dataset.get_element_count());
    dataset.read_values(type, values.data());
  };
  read_dataset("history_iteration", ElementType::int64, record.history.iterations);
  read_dataset("history_objective", ElementType::float64, record.history.objectives);
  read_dataset("history_upper_bound", ElementType::float64, record.history.upper_bounds);
  return record;
}

}  // namespace jaunt
