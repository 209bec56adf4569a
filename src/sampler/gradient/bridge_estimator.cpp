#include "sampler/gradient/bridge_estimator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// The standard error is about 1 / sqrt(overlap count). With fewer paths, it is itself unreliable.
constexpr double kMinOverlapCount = 20;
constexpr std::size_t kMinBridgeChainCount = 16, kMaxPathPairCount = 1 << 16;
constexpr double kSufficientLogEvidenceError = 0.01, kUsableLogEvidenceError = 0.07;
constexpr int kFirstAnnealedLevelCount = 4, kMaxAnnealedLevelCount = 1024;

/// How many pairs of paths decide whether a level count suffices, and their minimum overlap per pair.
struct PilotRule {
  std::size_t pair_count;
  double min_overlap;
};
// Without intermediate levels a pair costs one evaluation, so a far smaller overlap is still economical.
constexpr PilotRule kDirectPilot{1024, 0.003}, kAnnealedPilot{64, 0.04};

double compute_logistic(double value) { return 1 / (1 + std::exp(-value)); }

}  // namespace

// log Z is the root c of sum(logistic(forward - c)) - sum(logistic(c - reverse)), which decreases in c. The
// chains are the independent replicates for its standard error.
BridgeEstimator::Solution BridgeEstimator::solve_acceptance_ratio() const {
  constexpr double kBracketMargin = 50, kTolerance = 1e-6;
  std::vector<double> residuals(chain_count_);
  double slope = 0;
  const auto compute_residual = [&](double log_evidence) {
    std::ranges::fill(residuals, 0.0);
    slope = 0;
    for (std::size_t i = 0; i < forward_weights_.size(); ++i) {
      const double forward = compute_logistic(forward_weights_[i] - log_evidence),
                   reverse = compute_logistic(log_evidence - reverse_weights_[i]);
      residuals[i % chain_count_] += forward - reverse;
      slope += forward * (1 - forward) + reverse * (1 - reverse);
    }
    return std::ranges::fold_left(residuals, 0.0, std::plus());
  };
  // Newton's method, safeguarded by bisection.
  double lower = std::ranges::min(reverse_weights_) - kBracketMargin,
         upper = std::ranges::max(reverse_weights_) + kBracketMargin, root = lower + kBracketMargin;
  for (int iteration = 0; iteration < 100; ++iteration) {
    const double residual = compute_residual(root), newton_root = root + residual / slope;
    if (std::abs(newton_root - root) < kTolerance) break;
    (residual > 0 ? lower : upper) = root;
    root = newton_root > lower && newton_root < upper ? newton_root : (lower + upper) / 2;
  }
  double sum_of_squares = 0;
  for (const double residual : residuals) sum_of_squares += square(residual);
  const auto chain_count = static_cast<double>(chain_count_);
  const double error = std::sqrt(sum_of_squares * chain_count / (chain_count - 1)) / slope;
  if (!std::isfinite(root + error)) return {};
  return {{root, std::max(error, kTolerance)}, slope};
}

void BridgeEstimator::add_round(std::span<const PathWeights> weights, double min_overlap) {
  if (is_complete_) return;
  chain_count_ = weights.size();
  for (const auto& [forward, reverse] : weights) {
    forward_weights_.push_back(std::isnan(forward) ? -kInfinity : forward);
    reverse_weights_.push_back(reverse);
  }
  const std::size_t pair_count = forward_weights_.size();
  const PilotRule pilot = level_count_ == 0 ? kDirectPilot : kAnnealedPilot;
  if (pair_count < pilot.pair_count || !std::has_single_bit(pair_count / chain_count_)) return;
  const Solution solution = solve_acceptance_ratio();
  if (solution.overlap_count < std::max(pilot.min_overlap, min_overlap) * static_cast<double>(pair_count) &&
      solution.overlap_count < 5 * kMinOverlapCount && level_count_ < kMaxAnnealedLevelCount) {
    level_count_ = std::max(kFirstAnnealedLevelCount, 4 * level_count_);
    return discard_paths();
  }
  const double error = solution.overlap_count >= kMinOverlapCount ? solution.log_evidence.error : kInfinity;
  has_usable_estimate_ = error < kUsableLogEvidenceError;
  is_complete_ = pair_count >= kMaxPathPairCount || error < kSufficientLogEvidenceError;
}

void BridgeEstimator::discard_paths() {
  forward_weights_.clear();
  reverse_weights_.clear();
  is_complete_ = has_usable_estimate_ = false;
}

std::optional<ValueWithError> BridgeEstimator::compute_log_evidence() const {
  if (forward_weights_.empty() || chain_count_ < kMinBridgeChainCount) return std::nullopt;
  const Solution solution = solve_acceptance_ratio();
  if (solution.overlap_count < kMinOverlapCount) return std::nullopt;
  return solution.log_evidence;
}

void BridgeEstimator::serialize(Archive& archive) {
  archive("level_count", level_count_);
  archive("chain_count", chain_count_);
  archive("is_complete", is_complete_);
  archive("has_usable_estimate", has_usable_estimate_);
  archive("forward_weights", forward_weights_);
  archive("reverse_weights", reverse_weights_);
}

}  // namespace jaunt
