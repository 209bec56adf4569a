#include "sdp/general/scaled_program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "core/numbers.hpp"
#include "sdp/general/original_residual.hpp"

namespace jaunt {
namespace {

// If the sorted entries of one matrix equal u u' / u_0, where u is their first row, returns that term.
std::optional<SemidefiniteProgram::RankOneTerm> detect_rank_one_term(
    std::span<const SemidefiniteProgram::Entry> entries) {
  const auto size = static_cast<std::size_t>(std::sqrt(2 * entries.size()));
  if (size < kMinRankOneRowCount || size * (size + 1) / 2 != entries.size()) return std::nullopt;
  SemidefiniteProgram::RankOneTerm term{entries[0].matrix_index, 1 / entries[0].value, {}, {}};
  for (const auto& entry : entries.first(size)) {
    term.rows.push_back(entry.column);
    term.values.push_back(entry.value);
  }
  auto entry = entries.begin();
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = i; j < size; ++j, ++entry) {
      if (entry->row != term.rows[i] || entry->column != term.rows[j] ||
          entry->value * entries[0].value != term.values[i] * term.values[j])
        return std::nullopt;
    }
  }
  return term;
}

void extract_rank_one_terms(SemidefiniteProgram& program) {
  const auto is_same_matrix = [](const auto& a, const auto& b) { return a.matrix_index == b.matrix_index; };
  for (const auto entries : program.entries | std::views::chunk_by(is_same_matrix)) {
    if (auto term = detect_rank_one_term(entries)) {
      program.rank_one_terms.push_back(std::move(*term));
      for (auto& entry : entries) entry.value = 0;
    }
  }
  std::erase_if(program.entries, [](const auto& entry) { return entry.value == 0; });
  program.entries.shrink_to_fit();
}

// An unused row is zero in every S, which could then not be proved definite. Returns the remaining rows.
std::vector<std::int32_t> remove_unused_rows(SemidefiniteProgram& program) {
  const auto for_each_row_index = [&](const auto& callback) {
    for (auto& entry : program.entries) {
      callback(entry.row);
      callback(entry.column);
    }
    for (auto& term : program.rank_one_terms) std::ranges::for_each(term.rows, callback);
  };
  std::vector<std::int32_t> new_rows(program.row_count, -1), used_rows;
  for_each_row_index([&](std::int32_t row) { new_rows[row] = 0; });
  if (program.entries.empty() && program.rank_one_terms.empty()) new_rows[0] = 0;
  for (std::int32_t row = 0; row < std::ssize(new_rows); ++row) {
    if (new_rows[row] < 0) continue;
    new_rows[row] = static_cast<std::int32_t>(used_rows.size());
    used_rows.push_back(row);
  }
  for_each_row_index([&](std::int32_t& row) { row = new_rows[row]; });
  program.row_count = used_rows.size();
  return used_rows;
}

}  // namespace

ScaledProgram::ScaledProgram(SemidefiniteProgram program, bool has_trace_limit)
    : data_(std::move(program)),
      original_row_count_(data_.row_count),
      original_rows_(remove_unused_rows(data_)),
      right_hand_sides_(
          Eigen::VectorXd::Map(data_.right_hand_sides.data(), std::ssize(data_.right_hand_sides))),
      matrix_norms_(Eigen::VectorXd::Zero(right_hand_sides_.size() + 1)),
      original_right_hand_sides_(
          right_hand_sides_.head(right_hand_sides_.size() - (has_trace_limit ? 1 : 0))) {
  extract_rank_one_terms(data_);
  for (const auto& [matrix_index, row, column, value] : data_.entries)
    matrix_norms_[matrix_index] += (row == column ? 1 : 2) * square(value);
  for (auto& term : data_.rank_one_terms) {
    const double norm = Eigen::VectorXd::Map(term.values.data(), std::ssize(term.values)).norm();
    for (double& value : term.values) value /= norm;
    term.weight *= square(norm);
    matrix_norms_[term.matrix_index] += square(term.weight);
  }
  has_objective_ = matrix_norms_[0] > 0;
  for (double& norm : matrix_norms_) norm = norm > 0 ? std::sqrt(norm) : 1;
  for (auto& entry : data_.entries) entry.value /= matrix_norms_[entry.matrix_index];
  for (auto& term : data_.rank_one_terms) term.weight /= matrix_norms_[term.matrix_index];
  right_hand_sides_.array() /= matrix_norms_.tail(get_constraint_count()).array();
  if (const double norm = right_hand_sides_.norm(); norm > 0) right_hand_side_norm_ = norm;
  right_hand_sides_ /= right_hand_side_norm_;
  std::ranges::copy(right_hand_sides_, data_.right_hand_sides.begin());
}

double ScaledProgram::measure_residual(const Eigen::VectorXd& residual) const {
  const Eigen::Index count = original_right_hand_sides_.size();
  const double norm = right_hand_sides_.head(count).norm();
  return std::max({residual.head(count).norm() / (norm > 0 ? norm : 1),
                   measure_original_residual(right_hand_side_norm_ * residual.head(count).cwiseProduct(
                                                                         matrix_norms_.segment(1, count)),
                                             original_right_hand_sides_),
                   count < residual.size() ? std::abs(residual[count]) / right_hand_sides_[count] : 0});
}

// The lower limit is for an optimum near 0. It is at most 1 in the original units, as in the DIMACS measures,
// but unlike theirs it decreases with the scale of the data.
double ScaledProgram::compute_gap_scale(double objective) const {
  return std::max(std::abs(objective), std::min(1e-3, 1 / get_objective_scale()));
}

double ScaledProgram::compute_upper_bound(const Eigen::VectorXd& y) const {
  const double bound = right_hand_sides_.dot(y);
  return bound + 1e-11 * std::abs(bound) +
         0x1p-52 * static_cast<double>(y.size() + 8) * right_hand_sides_.cwiseAbs().dot(y.cwiseAbs());
}

ProgramSolution ScaledProgram::unscale_solution(ProgramSolution solution) const {
  const std::size_t column_count = solution.column_count;
  const double factor_scale = std::sqrt(right_hand_side_norm_);
  std::vector<double> factor(original_row_count_ * column_count);
  for (std::size_t row = 0; row < original_rows_.size(); ++row) {
    for (std::size_t c = 0; c < column_count; ++c)
      factor[original_rows_[row] * column_count + c] = factor_scale * solution.factor[row * column_count + c];
  }
  solution.factor = std::move(factor);
  for (Eigen::Index k = 0; k < get_constraint_count(); ++k)
    solution.multipliers[k] *= has_objective_ ? matrix_norms_[0] / matrix_norms_[k + 1] : 0;
  return solution;
}

Eigen::VectorXd find_semidefinite_constraints(const SemidefiniteProgram& program) {
  Eigen::VectorXd signs = Eigen::VectorXd::Zero(std::ssize(program.right_hand_sides) + 1);
  for (const auto& term : program.rank_one_terms) signs[term.matrix_index] = std::copysign(1, term.weight);
  for (const auto& term : program.rank_one_terms) {
    if (signs[term.matrix_index] * term.weight < 0) signs[term.matrix_index] = 0;
  }
  for (const auto& entry : program.entries) signs[entry.matrix_index] = 0;
  for (Eigen::Index k = 1; k < signs.size(); ++k) {
    if (program.right_hand_sides[k - 1] != 0) signs[k] = 0;
  }
  return signs.tail(signs.size() - 1);
}

Eigen::VectorXd make_coefficients(double cost_coefficient, const Eigen::VectorXd& y) {
  Eigen::VectorXd coefficients(y.size() + 1);
  coefficients[0] = cost_coefficient;
  coefficients.tail(y.size()) = y;
  return coefficients;
}

}  // namespace jaunt
