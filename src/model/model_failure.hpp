#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <vector>

#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// An evaluation that threw, or that returned NaN, +infinity or a NaN derivative.
struct ModelFailure {
  enum class Kind { exception, derived_exception, nan_value, infinite_value, nan_derivative };

  Kind kind = Kind::exception;
  std::vector<double> point{};  ///< In model space. Empty if a batch threw, but none of its points did.
  std::exception_ptr exception{};
  int element = 0;             ///< The index in x of the NaN derivative.
  std::size_t batch_size = 0;  ///< Set if `point` is empty.
};

/// Returns a message that contains the point and the model's own error text.
std::string format_failure(const ParameterSpace& space, const ModelFailure& failure);

/// Throws a RunError that describes `failure`, with the model's exception nested in it.
[[noreturn]] void throw_failure(const ParameterSpace& space, const ModelFailure& failure);

}  // namespace jaunt
