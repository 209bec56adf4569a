// The result files of maxcut, qubo, sdp and embed. The writers are collective and use replace_result_file().
// `vertex_names` is UTF-8 text with a line feed after each name.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "results/result_writer.hpp"
#include "results/sdp_record.hpp"

namespace jaunt {

void write_max_cut_file(const ResultDestination& destination, const SdpRecord& record,
                        const MaxCutResult& result, std::string_view vertex_names);

void write_qubo_file(const ResultDestination& destination, const SdpRecord& record, const QuboResult& result,
                     std::string_view variable_names);

void write_program_file(const ResultDestination& destination, const SdpRecord& record);

/// `coordinates` has result.dimension values for each of result.labels.
void write_embedding_file(const ResultDestination& destination, const SdpRecord& record,
                          const EmbeddingResult& result, std::span<const float> coordinates,
                          std::string_view vertex_names);

/// Returns the record of the result file at `path`, or nullopt if a command other than maxcut, qubo, sdp or
/// embed wrote it. Throws InputError if it is not a jaunt file.
std::optional<SdpRecord> read_sdp_record(const std::filesystem::path& path);

}  // namespace jaunt
