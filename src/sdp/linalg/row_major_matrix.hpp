#pragma once

#include <cstddef>

#include "sdp/linalg/huge_page_allocator.hpp"

namespace jaunt {

/// The maximum column count that the SIMD kernels support.
inline constexpr std::size_t kMaxColumnCount = 512;

/// A tall dense matrix in row-major order, so that one entry of a sparse matrix multiplies a few whole SIMD
/// vectors.
template <class T>
class RowMajorMatrix {
 public:
  RowMajorMatrix() = default;
  /// Creates a zero-initialized matrix.
  RowMajorMatrix(std::size_t row_count, std::size_t column_count)
      : values_(row_count * column_count), column_count_(column_count) {
    zero_fill_parallel(values_.data(), values_.size() * sizeof(T));
  }

  std::size_t get_column_count() const { return column_count_; }
  T* operator[](std::size_t row) { return values_.data() + row * column_count_; }
  const T* operator[](std::size_t row) const { return values_.data() + row * column_count_; }

 private:
  HugePageVector<T> values_;
  std::size_t column_count_ = 0;
};

}  // namespace jaunt
