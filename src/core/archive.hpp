#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// Saves or loads named state. A type defines one `serialize(Archive&)` that handles both directions, for
/// checkpoints and for MPI messages. The names and their order are part of the checkpoint format.
class Archive {
 public:
  enum class ElementType { uint8, int32, int64, float32, float64 };

  /// This rank's columns [first_column, first_column + column_count) of a `row_count` x `total_column_count`
  /// array. `stride` is the number of elements between consecutive rows in memory.
  struct Shard {
    int row_count;
    std::size_t stride, first_column, column_count, total_column_count;
  };

  virtual ~Archive() = default;
  virtual bool is_loading() const = 0;

  /// Serializes a value that is identical on every rank: a number, an enum, a string, a PaddedMatrix, an
  /// Eigen matrix, a vector or optional of such values, or any type with serialize().
  template <class T>
  void operator()(const std::string& name, T& value) {
    if constexpr (std::is_enum_v<T>) {
      auto underlying_value = static_cast<std::int32_t>(value);
      (*this)(name, underlying_value);
      value = static_cast<T>(underlying_value);
    } else if constexpr (std::is_arithmetic_v<T>) {
      serialize_array(prefix_ + name, get_element_type<T>(), &value, 1);
    } else {
      const std::string parent_prefix = std::exchange(prefix_, prefix_ + name + "/");
      serialize_members(value);
      prefix_ = parent_prefix;
    }
  }

  /// Like operator(), for a value that an earlier format version did not store. If the checkpoint being
  /// loaded lacks it, leaves `value` unchanged and returns false.
  template <class T>
  bool serialize_if_stored(const std::string& name, T& value) {
    if (!is_next_entry(prefix_ + name)) return false;
    (*this)(name, value);
    return true;
  }

  /// Serializes columns [first_column, first_column + local_columns.column_count) of an array that is
  /// distributed over the ranks. Collective. The caller sizes `local_columns` before loading; the partition
  /// may differ from the saved one.
  template <class T>
  void serialize_distributed(const std::string& name, MatrixView<T> local_columns, std::size_t first_column,
                             std::size_t total_column_count) {
    serialize_shard(prefix_ + name, get_element_type<T>(), local_columns.data,
                    {local_columns.row_count, local_columns.stride, first_column, local_columns.column_count,
                     total_column_count});
  }

  static constexpr std::size_t get_element_size(ElementType type) {
    return type == ElementType::uint8                                   ? 1
           : type == ElementType::int32 || type == ElementType::float32 ? 4
                                                                        : 8;
  }

 protected:
  /// Returns false if the next stored entry is neither `path` nor one of its members.
  virtual bool is_next_entry(const std::string& /*path*/) { return true; }
  virtual void serialize_array(const std::string& path, ElementType type, void* data,
                               std::size_t element_count) = 0;
  virtual void serialize_shard(const std::string& path, ElementType type, void* data, const Shard& shard) = 0;

 private:
  template <class T>
  static constexpr ElementType get_element_type() {
    static_assert(sizeof(T) == 1 || sizeof(T) == 4 || sizeof(T) == 8);
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
    return sizeof(T) == 1 ? ElementType::uint8 : sizeof(T) == 4 ? ElementType::int32 : ElementType::int64;
  }

  std::size_t serialize_extent(const std::string& name, std::size_t size) {
    (*this)(name, size);
    return size;
  }

  template <class T>
  void serialize_members(std::optional<T>& value) {
    const bool has_value = serialize_extent("present", value.has_value()) != 0;
    if (is_loading()) value = has_value ? std::optional<T>(std::in_place) : std::nullopt;
    if (value) (*this)("value", *value);
  }

  template <class T>
  void serialize_members(PaddedMatrix<T>& matrix) {
    const auto row_count = static_cast<int>(serialize_extent("rows", matrix.get_row_count()));
    const std::size_t column_count = serialize_extent("count", matrix.get_column_count());
    matrix.reshape(row_count, column_count);
    std::vector<T> packed_values(row_count * column_count);
    const MatrixView<T> packed_view{packed_values.data(), row_count, column_count, column_count};
    if (!is_loading()) copy_rows(matrix.get_view(), packed_view);
    serialize_array(prefix_ + "values", get_element_type<T>(), packed_values.data(), packed_values.size());
    if (is_loading()) copy_rows(packed_view, matrix.get_view());
  }

  template <class T>
  void serialize_members(T& value) {
    if constexpr (requires { value.serialize(*this); }) {
      value.serialize(*this);
    } else {
      if constexpr (requires { value.cols(); }) {
        const std::size_t row_count = serialize_extent("rows", value.rows());
        value.resize(row_count, serialize_extent("columns", value.cols()));
      } else {
        value.resize(serialize_extent("size", value.size()));
      }
      using Element = std::remove_pointer_t<decltype(value.data())>;
      if constexpr (std::is_arithmetic_v<Element>) {
        serialize_array(prefix_ + "values", get_element_type<Element>(), value.data(), value.size());
      } else {
        for (std::size_t i = 0; i < value.size(); ++i) (*this)(std::to_string(i), value[i]);
      }
    }
  }

  std::string prefix_;
};

}  // namespace jaunt
