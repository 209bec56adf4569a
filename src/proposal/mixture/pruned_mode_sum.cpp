#include "proposal/mixture/pruned_mode_sum.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "core/numbers.hpp"
#include "proposal/gaussian/gaussian_tree.hpp"

namespace jaunt {
namespace {

// A node is skipped if its bound is below this fraction of the sum so far: 2^-24 is the rounding error of a
// float, and a query skips some tens of nodes, most of them far below the limit.
constexpr double kNegligibleFraction = 0x1p-28;
// A scalar visit to a node costs about as much as this many modes in a SIMD pass. The limit on visits that
// follows has a floor, so that it always allows for the neighbors of a point.
constexpr std::size_t kModesPerNodeVisit = 4, kMinNodeVisitLimit = 128;
// A lower ratio is negligible even beside a mode of mass kMinModeMass. The upper limit avoids overflow.
constexpr double kMinLogRatio = -100, kMaxLogRatio = 700;

double compute_ratio(double log_ratio) {
  return log_ratio < kMinLogRatio ? 0 : std::exp(std::min(log_ratio, kMaxLogRatio));
}

// Calls callback(values) for each range of the values that define the modes without a network.
template <class Callback>
void for_each_mode_parameter_range(const MixtureProposal& proposal, Callback callback) {
  const auto visit_gaussian = [&](const double& weight, const Gaussian& gaussian) {
    callback(std::span(&weight, 1));
    callback(gaussian.get_mean());
    callback(gaussian.get_cholesky_factor());
  };
  for (const ModeProposal& mode : proposal.modes) {
    callback(std::array{mode.autoregressive ? -1 : static_cast<double>(mode.components.size())});
    if (mode.autoregressive) continue;
    visit_gaussian(mode.tail_weight, mode.gaussian);
    for (const GaussianComponent& component : mode.components)
      visit_gaussian(component.weight, component.gaussian);
  }
}

double compute_squared_distance(const Gaussian& gaussian, std::span<const double> point,
                                std::span<double> residuals) {
  const std::size_t d = point.size();
  for (std::size_t r = 0; r < d; ++r) residuals[r] = point[r] - gaussian.get_mean()[r];
  double squared_distance = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double* column = &gaussian.get_cholesky_factor()[c * d];
    const double whitened = residuals[c] / column[c];
    for (std::size_t r = c + 1; r < d; ++r) residuals[r] -= column[r] * whitened;
    squared_distance += square(whitened);
  }
  return squared_distance;
}

// Returns the log of a Student t density divided by its maximum.
double compute_student_t_log_decay(double squared_distance, std::size_t dimension) {
  constexpr double kDegrees = Gaussian::kStudentDegreesOfFreedom;
  return -(kDegrees + static_cast<double>(dimension)) / 2 * std::log(1 + squared_distance / kDegrees);
}

}  // namespace

// The part of the index that does not depend on the mixture weights.
struct PrunedModeSum::ModeTree {
  /// The maxima, over a node's modes, of the log density of the Student t term and of the Gaussian terms.
  struct LogPeaks {
    double student_t, gaussians;
  };

  explicit ModeTree(const MixtureProposal& proposal) {
    for_each_mode_parameter_range(proposal,
                                  [&](std::span<const double> values) { parameters.append_range(values); });
    std::vector<std::vector<const Gaussian*>> groups;
    for (const auto& [k, mode] : std::views::enumerate(proposal.modes)) {
      if (mode.autoregressive) continue;
      mode_indices.push_back(static_cast<int>(k));
      groups.push_back({&mode.gaussian});
      for (const GaussianComponent& component : mode.components) groups.back().push_back(&component.gaussian);
    }
    tree = GaussianTree(groups);
    log_peaks.resize(tree.get_nodes().size());
    for (std::size_t n = log_peaks.size(); n-- > 0;) {
      const GaussianTree::Node& node = tree.get_nodes()[n];
      if (node.is_leaf()) {
        log_peaks[n] = compute_log_peaks(proposal.modes[mode_indices[node.group_index]]);
      } else {
        const LogPeaks left = log_peaks[node.left_child], right = log_peaks[node.right_child];
        log_peaks[n] = {std::max(left.student_t, right.student_t), std::max(left.gaussians, right.gaussians)};
      }
    }
  }

  static LogPeaks compute_log_peaks(const ModeProposal& mode) {
    std::array<float, kLanes> student_t_log_peak{};
    mode.gaussian.convert_to_student_t_log_density(student_t_log_peak.data(), 1);
    double gaussian_log_peak = -kInfinity;
    for (const auto& [weight, gaussian] : mode.components)
      gaussian_log_peak =
          compute_log_add_exp(gaussian_log_peak, std::log(weight) + gaussian.get_max_log_density());
    return {std::log(mode.tail_weight) + student_t_log_peak[0], gaussian_log_peak};
  }

  bool is_built_from(const MixtureProposal& proposal) const {
    std::span<const double> remaining = parameters;
    bool is_equal = true;
    for_each_mode_parameter_range(proposal, [&](std::span<const double> values) {
      is_equal = is_equal && values.size() <= remaining.size() &&
                 std::ranges::equal(values, remaining.first(values.size()));
      if (is_equal) remaining = remaining.subspan(values.size());
    });
    return is_equal && remaining.empty();
  }

  std::vector<double> parameters;
  std::vector<int> mode_indices;  ///< Of each group of `tree`.
  GaussianTree tree;
  std::vector<LogPeaks> log_peaks;  ///< Of each node.
};

// A search for one point that visits the nearest pending node first, so the sum is nearly complete before any
// distant node is tested. Densities are in units of exp(log_unit), which
// follows the largest mode density so far.
struct PrunedModeSum::Traversal {
  const PrunedModeSum& modes;
  std::span<const double> point;
  std::span<double> residuals;
  std::size_t remaining_visit_count;
  double log_unit, sum, best_score;
  int best_mode_index;

  /// A min-heap of (lower bound on the Mahalanobis distance, node index).
  using NodeQueue = std::vector<std::pair<double, int>>;

  void visit_nodes() {
    thread_local NodeQueue queue;
    queue = {{0, 0}};
    for (; !queue.empty() && remaining_visit_count > 0; --remaining_visit_count) {
      std::ranges::pop_heap(queue, std::greater());
      const auto [min_distance, node_index] = queue.back();
      queue.pop_back();
      visit_node(node_index, min_distance, queue);
    }
  }

  void visit_node(int node_index, double min_distance, NodeQueue& queue) {
    const ModeTree& mode_tree = *modes.mode_tree_;
    const ModeTree::LogPeaks& log_peaks = mode_tree.log_peaks[node_index];
    const double gaussian_bound = compute_ratio(log_peaks.gaussians - square(min_distance) / 2 - log_unit);
    const double bound =
        gaussian_bound + compute_ratio(log_peaks.student_t - log_unit +
                                       compute_student_t_log_decay(square(min_distance), point.size()));
    const auto [total_weight, max_mass] = modes.node_weights_[node_index];
    if (total_weight * bound <= kNegligibleFraction * sum && max_mass * bound < best_score) return;
    const GaussianTree::Node& node = mode_tree.tree.get_nodes()[node_index];
    if (node.is_leaf())
      return add_mode(node_index, mode_tree.mode_indices[node.group_index], gaussian_bound > 0);
    for (const int child : {node.left_child, node.right_child}) {
      queue.emplace_back(mode_tree.tree.compute_min_distance(child, point), child);
      std::ranges::push_heap(queue, std::greater());
    }
  }

  void add_mode(int node_index, int mode_index, bool should_add_gaussians) {
    const ModeProposal& mode = modes.proposal_.modes[mode_index];
    double log_density =
        modes.mode_tree_->log_peaks[node_index].student_t +
        compute_student_t_log_decay(compute_squared_distance(mode.gaussian, point, residuals), point.size());
    for (std::size_t c = 0; should_add_gaussians && c < mode.components.size(); ++c) {
      const auto& [weight, gaussian] = mode.components[c];
      log_density =
          compute_log_add_exp(log_density, std::log(mode.get_gaussian_mixture_weight() * weight) +
                                               gaussian.get_max_log_density() -
                                               compute_squared_distance(gaussian, point, residuals) / 2);
    }
    if (log_density > log_unit) {
      const double scale = std::exp(log_unit - log_density);
      sum *= scale;
      best_score *= scale;
      log_unit = log_density;
    }
    const double density = std::exp(log_density - log_unit);
    const auto [weight, mass] = modes.node_weights_[node_index];
    sum += weight * density;
    if (mass * density > best_score) {
      best_score = mass * density;
      best_mode_index = mode_index;
    }
  }
};

PrunedModeSum::PrunedModeSum(const MixtureProposal& proposal, std::span<const double> mixture_weights,
                             double total_mode_weight)
    : proposal_(proposal) {
  thread_local std::shared_ptr<const ModeTree> previous_tree;
  if (!previous_tree || !previous_tree->is_built_from(proposal))
    previous_tree = std::make_shared<ModeTree>(proposal);
  mode_tree_ = previous_tree;
  const std::vector<GaussianTree::Node>& nodes = mode_tree_->tree.get_nodes();
  node_weights_.resize(nodes.size());
  for (std::size_t n = nodes.size(); n-- > 0;) {
    if (nodes[n].is_leaf()) {
      const int k = mode_tree_->mode_indices[nodes[n].group_index];
      node_weights_[n] = {total_mode_weight * mixture_weights[k],
                          std::max(proposal.mode_masses[k], kMinModeMass)};
    } else {
      const NodeWeights left = node_weights_[nodes[n].left_child],
                        right = node_weights_[nodes[n].right_child];
      node_weights_[n] = {left.total_weight + right.total_weight, std::max(left.max_mass, right.max_mass)};
    }
  }
}

std::optional<PartialModeSum> PrunedModeSum::add_modes(std::span<const double> point,
                                                       PartialModeSum sum) const {
  if (node_weights_.empty()) return sum;
  thread_local std::vector<double> residuals;
  residuals.resize(point.size());
  const double log_unit = std::max(sum.log_density, sum.best_log_score);
  Traversal traversal{*this,
                      point,
                      residuals,
                      std::max(mode_tree_->mode_indices.size() / kModesPerNodeVisit, kMinNodeVisitLimit),
                      log_unit,
                      std::exp(sum.log_density - log_unit),
                      std::exp(sum.best_log_score - log_unit),
                      sum.best_mode_index};
  traversal.visit_nodes();
  const double log_density = traversal.log_unit + std::log(traversal.sum);
  // With a lower best score, a bound that compute_ratio() rounded to zero could hide the most probable mode.
  if (traversal.remaining_visit_count == 0 || !std::isfinite(log_density) ||
      traversal.best_score < std::exp(kMinLogRatio))
    return std::nullopt;
  return PartialModeSum{log_density, traversal.log_unit + std::log(traversal.best_score),
                        traversal.best_mode_index};
}

}  // namespace jaunt
