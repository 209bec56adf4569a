// The file of --cut and --labels: a line "VERTEX LABEL" for each vertex.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <span>

#include "formats/graph_file.hpp"
#include "report/export_file.hpp"

namespace jaunt {

/// A name that contains a separator, a quote or a comment character is quoted as in CSV.
void write_label_lines(const VertexNames& names, std::span<const std::int32_t> labels,
                       const ChunkWriter& write_chunk);

/// Returns whether `file` is a label file for the `vertex_count` vertices `names`, in that order. Some of
/// them, but not all, may have been renamed. An edge list has the same syntax, so each label must be below
/// `label_count` or half of `vertex_count`.
bool is_label_file(std::istream& file, const VertexNames& names, std::size_t vertex_count,
                   std::size_t label_count);

}  // namespace jaunt
