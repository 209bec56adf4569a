#include "sampler/gradient/draw_window.hpp"

#include <algorithm>

namespace jaunt {

Eigen::MatrixXd copy_to_eigen_matrix(MatrixView<const double> rows) {
  return Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, 0,
                    Eigen::OuterStride<>>(rows.data, rows.row_count,
                                          static_cast<Eigen::Index>(rows.column_count),
                                          Eigen::OuterStride<>(static_cast<Eigen::Index>(rows.stride)));
}

double find_upper_median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void DrawWindow::add_draws(ChainView chains, double time_factor) {
  const auto chain_count = static_cast<Eigen::Index>(chains.get_chain_count());
  features_.emplace_back(chains.dimension + 1, chain_count) << copy_to_eigen_matrix(chains.get_z()),
      Eigen::Map<const Eigen::RowVectorXd>(chains.get_walkers().get_log_density(), chain_count);
  gradients_.push_back(copy_to_eigen_matrix(chains.get_gradients()));
  time_factors_.push_back(time_factor);
}

DrawWindow::Moments DrawWindow::compute_moments(std::span<const std::size_t> members, std::size_t first_index,
                                                std::size_t end_index) const {
  const Eigen::ArrayXd shift = get_features(first_index, members.front());
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(shift.size()), square_sums = sums;
  for (std::size_t t = first_index; t < end_index; ++t) {
    for (const std::size_t c : members) {
      sums += get_features(t, c).array() - shift;
      square_sums += (get_features(t, c).array() - shift).square();
    }
  }
  const auto draw_count = static_cast<double>(members.size() * (end_index - first_index));
  return {shift + sums / draw_count, (square_sums - sums.square() / draw_count).max(0) / (draw_count - 1)};
}

Eigen::VectorXd DrawWindow::compute_mean_gradient(std::span<const std::size_t> members) const {
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(get_dimension());
  for (const Eigen::MatrixXd& gradients : gradients_) {
    for (const std::size_t c : members) sums += gradients.col(static_cast<Eigen::Index>(c));
  }
  return sums / static_cast<double>(members.size() * get_length());
}

double DrawWindow::compute_move_fraction(std::size_t chain_index) const {
  double move_count = 0;
  for (std::size_t t = 1; t < get_length(); ++t)
    move_count += get_features(t, chain_index) != get_features(t - 1, chain_index) ? 1 : 0;
  return move_count / static_cast<double>(get_length() - 1);
}

double DrawWindow::compute_log_density_gain(std::size_t chain_index) const {
  const std::size_t half_length = get_length() / 2;
  double gain = 0;
  for (std::size_t t = 0; t < half_length; ++t)
    gain += get_features(t + half_length, chain_index)[get_dimension()] -
            get_features(t, chain_index)[get_dimension()];
  return gain / static_cast<double>(half_length);
}

CenteredDraws DrawWindow::center_draws(std::span<const std::size_t> members, Centering centering) const {
  const Eigen::Index d = get_dimension(), length = std::ssize(features_),
                     draw_count = length * std::ssize(members);
  CenteredDraws draws{Eigen::MatrixXd(d, draw_count), Eigen::MatrixXd(d, draw_count)};
  for (Eigen::Index i = 0; i < draw_count; ++i) {
    const auto chain_index = static_cast<Eigen::Index>(members[i / length]);
    draws.positions.col(i) = features_[i % length].col(chain_index).head(d);
    draws.gradients.col(i) = gradients_[i % length].col(chain_index);
  }
  const Eigen::Index block_width = centering == Centering::by_chain ? length : draw_count;
  for (Eigen::MatrixXd* matrix : {&draws.positions, &draws.gradients}) {
    for (Eigen::Index first_index = 0; first_index < draw_count; first_index += block_width) {
      auto block = matrix->middleCols(first_index, block_width);
      // Subtracting a draw first makes the columns of a chain that did not move exactly zero.
      block.colwise() -= Eigen::VectorXd(block.col(0));
      block.colwise() -= Eigen::VectorXd(
          block * Eigen::VectorXd::Constant(block_width, 1 / static_cast<double>(block_width)));
    }
  }
  return draws;
}

void DrawWindow::serialize(Archive& archive) {
  archive("features", features_);
  archive("gradients", gradients_);
  archive("time_factors", time_factors_);
}

}  // namespace jaunt
