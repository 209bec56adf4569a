#include "model/priors/expression.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace jaunt {
namespace {

/// Returns one row per node. The result is valid until this thread's next call.
MatrixView<const double> evaluate_nodes(const Expression& expression, MatrixView<const double> x, int k) {
  using enum Expression::Operation;
  thread_local PaddedMatrix<double> values;
  const std::size_t count = x.column_count;
  values.reshape(static_cast<int>(expression.nodes.size()), count);
  for (int n = 0; n < values.get_row_count(); ++n) {
    const Expression::Node& node = expression.nodes[n];
    const auto apply_operation = [&](const auto& operation) {
      std::transform(values[node.left], values[node.left] + count, values[node.right], values[n], operation);
    };
    switch (node.operation) {
      case constant:
        std::fill_n(values[n], count, node.constant);
        break;
      case reference: {
        const Expression::Reference& source = expression.references[node.left];
        std::copy_n(x[source.first_element + source.stride * k], count, values[n]);
        break;
      }
      case add:
        apply_operation(std::plus());
        break;
      case subtract:
        apply_operation(std::minus());
        break;
      case multiply:
        apply_operation(std::multiplies());
        break;
      case divide:
        apply_operation(std::divides());
        break;
      case negate:
        apply_operation([](double a, double) { return -a; });
        break;
      case log:
        apply_operation([](double a, double) { return std::log(a); });
        break;
      case exp:
        apply_operation([](double a, double) { return std::exp(a); });
        break;
      case sqrt:
        apply_operation([](double a, double) { return std::sqrt(a); });
        break;
    }
  }
  return values;
}

}  // namespace

std::optional<double> Expression::get_constant() const {
  if (!references.empty()) return std::nullopt;
  double value = 0;
  evaluate_columns({.column_count = 1}, 0, &value);
  return value;
}

void Expression::evaluate_columns(MatrixView<const double> x, int k, double* values) const {
  const MatrixView<const double> node_values = evaluate_nodes(*this, x, k);
  std::copy_n(node_values[node_values.row_count - 1], x.column_count, values);
}

void Expression::add_gradient(MatrixView<const double> x, int k, double weight,
                              std::span<double> gradient_x) const {
  using enum Operation;
  if (references.empty()) return;
  const MatrixView<const double> values = evaluate_nodes(*this, x, k);
  // The nodes form a tree, so each has one adjoint term.
  thread_local std::vector<double> adjoints;
  adjoints.resize(nodes.size());
  adjoints.back() = weight;
  for (int n = values.row_count - 1; n >= 0; --n) {
    const Node& node = nodes[n];
    const double adjoint = adjoints[n];
    if (node.operation == constant) continue;
    if (node.operation == reference) {
      gradient_x[references[node.left].first_element + references[node.left].stride * k] += adjoint;
      continue;
    }
    const double a = values[node.left][0], b = values[node.right][0], result = values[n][0];
    double &left = adjoints[node.left], &right = adjoints[node.right];
    switch (node.operation) {
      case add:
        left = right = adjoint;
        break;
      case subtract:
        left = adjoint, right = -adjoint;
        break;
      case multiply:
        left = adjoint * b, right = adjoint * a;
        break;
      case divide:
        left = adjoint / b, right = -left * result;
        break;
      case negate:
        left = -adjoint;
        break;
      case log:
        left = adjoint / a;
        break;
      case exp:
        left = adjoint * result;
        break;
      default:
        left = adjoint / (2 * result);
    }
  }
}

}  // namespace jaunt
