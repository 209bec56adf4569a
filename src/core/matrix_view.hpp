#pragma once

#include <algorithm>
#include <boost/align/aligned_allocator.hpp>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace jaunt {

/// The maximum lane count of any SIMD vector that the project uses.
inline constexpr std::size_t kLanes = 16;

/// Rounds up to a multiple of kLanes. SIMD routines process whole vectors, so they read and write
/// pad_to_lanes(element_count) elements.
constexpr std::size_t pad_to_lanes(std::size_t element_count) {
  return (element_count + kLanes - 1) / kLanes * kLanes;
}

/// A non-owning row-major matrix with one point per column: view[r][i] is coordinate r of point i.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int row_count = 0;
  std::size_t column_count = 0;
  std::size_t stride = 0;

  T* operator[](int row) const { return data + static_cast<std::size_t>(row) * stride; }
  MatrixView slice_columns(std::size_t first_column, std::size_t slice_column_count) const {
    return {data + first_column, row_count, slice_column_count, stride};
  }
  MatrixView slice_rows(int first_row, int slice_row_count) const {
    return {(*this)[first_row], slice_row_count, column_count, stride};
  }

  operator MatrixView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, row_count, column_count, stride};
  }
};

/// An owning row-major matrix. Each row ends with one extra SIMD vector of padding, so that a SIMD routine
/// may read any range of columns.
template <class T>
class PaddedMatrix {
 public:
  PaddedMatrix() = default;
  PaddedMatrix(int row_count, std::size_t column_count) { reshape(row_count, column_count); }

  /// Leaves the contents unspecified. Allocates only if the storage must grow.
  void reshape(int row_count, std::size_t column_count) {
    row_count_ = row_count;
    column_count_ = column_count;
    stride_ = pad_to_lanes(column_count) + kLanes;
    if (values_.size() < row_count * stride_) values_.resize(row_count * stride_);
  }
  void fill(T value) { std::fill(values_.begin(), values_.end(), value); }

  int get_row_count() const { return row_count_; }
  std::size_t get_column_count() const { return column_count_; }
  T* operator[](int row) { return get_view()[row]; }
  const T* operator[](int row) const { return get_view()[row]; }
  MatrixView<T> get_view() { return {values_.data(), row_count_, column_count_, stride_}; }
  MatrixView<const T> get_view() const { return {values_.data(), row_count_, column_count_, stride_}; }
  operator MatrixView<T>() { return get_view(); }
  operator MatrixView<const T>() const { return get_view(); }

 private:
  std::vector<T, boost::alignment::aligned_allocator<T, 64>> values_;  ///< Rows are aligned to cache lines.
  int row_count_ = 0;
  std::size_t column_count_ = 0, stride_ = 0;
};

/// Copies exactly source.column_count columns, without the padding.
template <class From, class To>
void copy_rows(MatrixView<From> source, MatrixView<To> destination) {
  for (int r = 0; r < source.row_count; ++r) std::copy_n(source[r], source.column_count, destination[r]);
}

template <class From, class To>
void copy_column(MatrixView<From> source, std::size_t source_column, MatrixView<To> destination,
                 std::size_t destination_column) {
  for (int r = 0; r < source.row_count; ++r) destination[r][destination_column] = source[r][source_column];
}

}  // namespace jaunt
