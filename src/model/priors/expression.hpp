#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// An arithmetic expression of constants and parameters.
struct Expression {
  enum class Operation { constant, reference, add, subtract, multiply, divide, negate, log, exp, sqrt };

  struct Node {
    Operation operation = Operation::constant;
    double constant = 0;
    int left = 0,
        right = 0;  ///< The indices of the operand nodes; for a reference, `left` indexes `references`.
  };

  /// A use of a parameter, as in `tau` or `mu[2]`.
  struct Reference {
    std::string name;
    std::optional<int> index{};
    std::size_t text_offset = 0, text_length = 0;  ///< In Expression::text.
    /// Once bound, element k of the dependent parameter reads x[first_element + stride * k].
    int first_element = 0, stride = 0;
  };

  std::string text;
  std::vector<Node> nodes;  ///< Operands precede their operations, and the last node is the result.
  std::vector<Reference> references;

  /// Returns the value if there are no references.
  std::optional<double> get_constant() const;

  /// Writes the value for element `k` of the dependent parameter at each column of `x`.
  void evaluate_columns(MatrixView<const double> x, int k, double* values) const;
  /// Adds `weight` times the gradient at the single column of `x` to `gradient_x`.
  void add_gradient(MatrixView<const double> x, int k, double weight, std::span<double> gradient_x) const;
};

}  // namespace jaunt
