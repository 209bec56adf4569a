#pragma once

#include <span>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// Groups the column indices of a tile by label, so that each label's columns can be processed as whole SIMD
/// vectors.
class LabelPartition {
 public:
  template <class Label>
  void partition_columns(std::span<const Label> labels, std::size_t label_count) {
    offsets_.assign(label_count + 1, 0);
    column_indices_.resize(labels.size() + 1);
    if (label_count <= kMaxMultipassLabelCount) return partition_multipass(labels, label_count);
    for (const Label label : labels) ++offsets_[static_cast<std::size_t>(label) + 1];
    for (std::size_t k = 0; k < label_count; ++k) offsets_[k + 1] += offsets_[k];
    write_offsets_ = offsets_;
    for (std::size_t i = 0; i < labels.size(); ++i)
      column_indices_[write_offsets_[static_cast<std::size_t>(labels[i])]++] = i;
  }

  std::span<const std::size_t> get_columns(std::size_t label) const {
    return std::span(column_indices_).subspan(offsets_[label], offsets_[label + 1] - offsets_[label]);
  }

 private:
  static constexpr std::size_t kMaxMultipassLabelCount = 6;

  /// Makes one pass per label. For few labels this is faster than counting sort, in which each iteration
  /// depends on the previous store.
  template <class Label>
  void partition_multipass(std::span<const Label> labels, std::size_t label_count) {
    std::size_t *column_indices = column_indices_.data(), end_offset = 0;
    for (std::size_t k = 0; k < label_count; ++k) {
      for (std::size_t i = 0; i < labels.size(); ++i) {
        column_indices[end_offset] = i;
        end_offset += static_cast<int>(labels[i]) == static_cast<int>(k) ? 1 : 0;
      }
      offsets_[k + 1] = end_offset;
    }
  }

  std::vector<std::size_t> offsets_, write_offsets_, column_indices_;
};

template <class From, class To>
void gather_columns(MatrixView<From> source, std::span<const std::size_t> column_indices,
                    PaddedMatrix<To>& destination) {
  destination.reshape(source.row_count, column_indices.size());
  for (int r = 0; r < source.row_count; ++r) {
    const From* source_row = source[r];
    To* destination_row = destination[r];
    for (std::size_t k = 0; k < column_indices.size(); ++k)
      destination_row[k] = static_cast<To>(source_row[column_indices[k]]);
  }
}

template <class From, class To>
void scatter_columns(MatrixView<From> source, std::span<const std::size_t> column_indices,
                     MatrixView<To> destination) {
  for (int r = 0; r < source.row_count; ++r) {
    for (std::size_t k = 0; k < column_indices.size(); ++k) destination[r][column_indices[k]] = source[r][k];
  }
}

}  // namespace jaunt
