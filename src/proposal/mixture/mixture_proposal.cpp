#include "proposal/mixture/mixture_proposal.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/label_partition.hpp"
#include "proposal/mixture/pruned_mode_sum.hpp"

namespace jaunt {
namespace {

// From this mode count, a scalar tree search for each point is faster than a SIMD pass over all modes.
constexpr std::size_t kMinPrunedModeCount = 512;
// Up to this term count, comparing every term in SIMD is faster than a binary search, and one uniform in
// single precision resolves the terms' weights.
constexpr std::size_t kMaxScannedTermCount = 128;
// With more terms, the first uniform selects one of this many intervals, and a second a position within it.
constexpr double kSelectionIntervalCount = 0x1p16;
// The points per SIMD pass over the modes, which limits the buffer of their log densities.
constexpr std::size_t kPointsPerPass = 256;
// Keeps a whitened coordinate finite in single precision, and beyond the range of a network.
constexpr double kMaxWhitenedMagnitude = 1e15;
constexpr float kLowestLogScore = -3e38F;

float compute_float_log(double mixture_weight) { return static_cast<float>(std::log(mixture_weight)); }

double compute_total_mode_weight(const MixtureProposal& proposal) {
  double mixture_weight = 1;
  for (const GaussianComponent& defensive_component : proposal.defensive_components)
    mixture_weight -= defensive_component.weight;
  return mixture_weight;
}

// One term of g: standard normal, Student t or autoregressive draws, unwhitened by `gaussian`.
struct ProposalTerm {
  const Gaussian* gaussian;
  bool is_student_t = false;
  const AutoregressiveDensity* network = nullptr;
};

void collect_proposal_terms(const MixtureProposal& proposal, std::span<const double> mixture_weights,
                            std::vector<ProposalTerm>& terms, std::vector<double>& cumulative_weights) {
  terms.clear();
  cumulative_weights.clear();
  double total_weight = 0;
  const auto append_term = [&](double mixture_weight, ProposalTerm term) {
    terms.push_back(term);
    cumulative_weights.push_back(total_weight += mixture_weight);
  };
  for (const GaussianComponent& defensive_component : proposal.defensive_components)
    append_term(defensive_component.weight, {&defensive_component.gaussian, true});
  const double total_mode_weight = compute_total_mode_weight(proposal);
  for (std::size_t k = 0; k < proposal.get_mode_count(); ++k) {
    const ModeProposal& mode = proposal.modes[k];
    const double mixture_weight = total_mode_weight * mixture_weights[k];
    append_term(mixture_weight * mode.tail_weight, {&mode.gaussian, true});
    for (const GaussianComponent& component : mode.components)
      append_term(mixture_weight * mode.get_gaussian_mixture_weight() * component.weight,
                  {&component.gaussian});
    if (mode.autoregressive)
      append_term(mixture_weight * mode.get_autoregressive_weight(),
                  {&mode.autoregressive->gaussian, false, &mode.autoregressive->network});
  }
  cumulative_weights.pop_back();
}

// Writes the index of the term that each of `uniforms` selects.
void select_terms(std::span<const double> cumulative_weights, std::span<const float> uniforms,
                  const RandomKey& key, std::uint64_t first_index, std::vector<int>& term_indices) {
  term_indices.assign(uniforms.size(), 0);
  if (cumulative_weights.size() < kMaxScannedTermCount) {
    for (const double cumulative_weight : cumulative_weights) {
      for (std::size_t i = 0; i < uniforms.size(); ++i)
        term_indices[i] += uniforms[i] > static_cast<float>(cumulative_weight) ? 1 : 0;
    }
    return;
  }
  PaddedMatrix<float> fine_uniforms(1, uniforms.size());
  fill_uniform(key, first_index, fine_uniforms);
  for (std::size_t i = 0; i < uniforms.size(); ++i) {
    const double uniform =
        (std::floor(uniforms[i] * kSelectionIntervalCount) + fine_uniforms[0][i]) / kSelectionIntervalCount;
    term_indices[i] =
        static_cast<int>(std::ranges::lower_bound(cumulative_weights, uniform) - cumulative_weights.begin());
  }
}

// Evaluates the defensive components and some of the modes at every point, in SIMD.
class DenseTermSum {
 public:
  void select_modes(const MixtureProposal& proposal, std::span<const double> mixture_weights,
                    bool is_networks_only) {
    proposal_ = &proposal;
    selected_modes_.clear();
    log_weights_.clear();
    log_masses_.clear();
    const double total_mode_weight = compute_total_mode_weight(proposal);
    for (std::size_t k = 0; k < proposal.get_mode_count(); ++k) {
      if (is_networks_only && !proposal.modes[k].autoregressive) continue;
      selected_modes_.push_back(static_cast<int>(k));
      log_weights_.push_back(compute_float_log(total_mode_weight * mixture_weights[k]));
      if (proposal.get_mode_count() > 1)
        log_masses_.push_back(
            compute_float_log(std::max(proposal.mode_masses[k], PrunedModeSum::kMinModeMass)));
    }
    for (const GaussianComponent& component : proposal.defensive_components)
      log_weights_.push_back(compute_float_log(component.weight));
  }

  /// Writes the log of the sum, and the index of the most probable selected mode. `best_log_scores` may be
  /// null.
  void evaluate_points(MatrixView<const double> z, double* log_sums, double* mode_indices,
                       float* best_log_scores) {
    for (std::size_t first = 0; first < z.column_count; first += kPointsPerPass) {
      const std::size_t count = std::min(kPointsPerPass, z.column_count - first);
      const float* scores =
          evaluate_pass(z.slice_columns(first, count), log_sums + first, mode_indices + first);
      if (best_log_scores != nullptr) std::copy_n(scores, count, best_log_scores + first);
    }
  }

 private:
  const float* evaluate_pass(MatrixView<const double> z, double* log_sums, double* mode_indices) {
    int term_count = 0;
    log_densities_.reshape(static_cast<int>(log_weights_.size()) + 1, z.column_count);
    for (const int k : selected_modes_)
      proposal_->modes[k].compute_log_density(z, log_densities_[term_count++]);
    for (const GaussianComponent& component : proposal_->defensive_components)
      component.gaussian.compute_student_t_log_density(z, log_densities_[term_count++]);
    float* reduction_row = log_densities_[term_count];
    if (term_count > 0) {
      compute_log_sum_exp(log_densities_.get_view().slice_rows(0, term_count), log_weights_, reduction_row);
    } else {
      std::fill_n(reduction_row, z.column_count, kLowestLogScore);
    }
    std::copy_n(reduction_row, z.column_count, log_sums);

    std::fill_n(mode_indices, z.column_count, 0.0);
    std::fill_n(reduction_row, z.column_count, kLowestLogScore);
    for (int row = 0; row < std::ssize(log_masses_); ++row) {
      const float* mode_log_densities = log_densities_[row];
      const float log_mass = log_masses_[row];
      const double mode_index = selected_modes_[row];
      for (std::size_t i = 0; i < z.column_count; ++i) {
        mode_indices[i] = mode_log_densities[i] + log_mass > reduction_row[i] ? mode_index : mode_indices[i];
        reduction_row[i] = std::max(reduction_row[i], mode_log_densities[i] + log_mass);
      }
    }
    return reduction_row;
  }

  const MixtureProposal* proposal_ = nullptr;
  std::vector<int> selected_modes_;
  std::vector<float> log_weights_, log_masses_;
  PaddedMatrix<float> log_densities_;
};

}  // namespace

void AutoregressiveComponent::compute_log_density(MatrixView<const double> z, float* output) const {
  thread_local PaddedMatrix<double> whitened_points;
  thread_local PaddedMatrix<float> float_points;
  whitened_points.reshape(z.row_count, z.column_count);
  float_points.reshape(z.row_count, z.column_count);
  gaussian.whiten(z, whitened_points);
  for (int r = 0; r < z.row_count; ++r) {
    const double* source_row = whitened_points[r];
    float* destination_row = float_points[r];
    for (std::size_t i = 0; i < pad_to_lanes(z.column_count); ++i)
      destination_row[i] = static_cast<float>(
          std::min(kMaxWhitenedMagnitude, std::max(-kMaxWhitenedMagnitude, source_row[i])));
  }
  network.compute_log_density(float_points, output);
  rescale_values(output, z.column_count, 1, static_cast<float>(-gaussian.get_log_det_cholesky()));
}

void ModeProposal::compute_log_density(MatrixView<const double> z, float* output) const {
  thread_local PaddedMatrix<float> log_densities;
  log_densities.reshape(autoregressive ? 3 : 2, z.column_count);
  gaussian.compute_squared_mahalanobis(z, log_densities[0]);
  if (components.size() == 1 && components[0].gaussian.get_mean() == gaussian.get_mean() &&
      components[0].gaussian.get_log_det_cholesky() == gaussian.get_log_det_cholesky()) {
    std::copy_n(log_densities[0], pad_to_lanes(z.column_count), log_densities[1]);
    gaussian.convert_to_log_density(log_densities[1], z.column_count);
  } else {
    compute_mixture_log_density(components, z, log_densities[1]);
  }
  gaussian.convert_to_student_t_log_density(log_densities[0], z.column_count);
  if (autoregressive) autoregressive->compute_log_density(z, log_densities[2]);
  compute_log_sum_exp(
      log_densities,
      std::array{compute_float_log(tail_weight), compute_float_log(get_gaussian_mixture_weight()),
                 autoregressive ? compute_float_log(get_autoregressive_weight()) : 0},
      output);
}

void ModeProposal::serialize(Archive& archive) {
  archive("frame", gaussian);
  archive("cells", components);
  archive("learned", autoregressive);
  archive("tail_share", tail_weight);
}

std::vector<GaussianComponent> MixtureProposal::collect_components() const {
  std::vector<GaussianComponent> weighted_components;
  for (std::size_t k = 0; k < get_mode_count(); ++k) {
    for (const GaussianComponent& component : modes[k].components)
      weighted_components.push_back({mode_masses[k] * component.weight, component.gaussian});
  }
  return weighted_components;
}

std::vector<double> MixtureProposal::compute_mixture_weights(
    std::span<const std::int64_t> walker_counts) const {
  // Pseudo-counts reduce the variance of the weights in a small ensemble, and the uniform term keeps every
  // mode's weight positive.
  constexpr double kPseudoCount = 256, kUniformMixtureWeight = 0.02;
  const double total_count = std::accumulate(walker_counts.begin(), walker_counts.end(), kPseudoCount);
  std::vector<double> result(get_mode_count());
  for (std::size_t k = 0; k < get_mode_count(); ++k) {
    const double smoothed_count =
        kPseudoCount * mode_masses[k] + (walker_counts.empty() ? 0 : static_cast<double>(walker_counts[k]));
    result[k] = get_mode_count() == 1 ? 1
                                      : (1 - kUniformMixtureWeight) * smoothed_count / total_count +
                                            kUniformMixtureWeight / static_cast<double>(get_mode_count());
  }
  return result;
}

void MixtureProposal::draw_points(std::span<const double> mixture_weights, const RandomKey& key,
                                  std::uint64_t first_index, MatrixView<double> z) const {
  struct DrawBuffers {
    std::vector<ProposalTerm> terms;
    std::vector<double> cumulative_weights;
    std::vector<int> term_indices;
    LabelPartition label_partition;
    PaddedMatrix<float> selection_uniforms, normals, uniforms, gathered_uniforms, network_draws;
    PaddedMatrix<double> points;
  };
  thread_local DrawBuffers buffers;
  auto& [terms, cumulative_weights, term_indices, label_partition, selection_uniforms, normals, uniforms,
         gathered_uniforms, network_draws, points] = buffers;
  collect_proposal_terms(*this, mixture_weights, terms, cumulative_weights);

  selection_uniforms.reshape(3, z.column_count);
  fill_uniform(key[0], first_index, selection_uniforms);
  select_terms(cumulative_weights, {selection_uniforms[0], z.column_count}, key[3], first_index,
               term_indices);
  label_partition.partition_columns<int>(term_indices, terms.size());

  normals.reshape(z.row_count, z.column_count);
  fill_normal(key[1], first_index, normals);
  if (std::any_of(terms.begin(), terms.end(),
                  [](const ProposalTerm& term) { return term.network != nullptr; })) {
    uniforms.reshape(2 * z.row_count, z.column_count);
    fill_uniform(key[2], first_index, uniforms);
  }

  // If most columns selected one Gaussian term, apply it to all columns, and overwrite the other columns
  // below.
  std::size_t majority_term = terms.size();
  for (std::size_t t = 0; t < terms.size(); ++t) {
    if (terms[t].is_student_t || terms[t].network != nullptr ||
        2 * label_partition.get_columns(t).size() <= z.column_count)
      continue;
    copy_rows(normals.get_view(), z);
    terms[majority_term = t].gaussian->unwhiten(z, z);
  }
  for (std::size_t t = 0; t < terms.size(); ++t) {
    const auto columns = label_partition.get_columns(t);
    if (columns.empty() || t == majority_term) continue;
    if (terms[t].network != nullptr) {
      gather_columns(uniforms.get_view(), columns, gathered_uniforms);
      network_draws.reshape(z.row_count, columns.size());
      points.reshape(z.row_count, columns.size());
      terms[t].network->draw_points(gathered_uniforms, network_draws);
      copy_rows(network_draws.get_view(), points.get_view());
    } else {
      gather_columns(normals.get_view(), columns, points);
    }
    for (std::size_t k = 0; terms[t].is_student_t && k < columns.size(); ++k) {
      // -2 log(u1 u2) for uniform u1 and u2 is chi-square with four degrees of freedom.
      const double student_t_scale = std::sqrt(
          -2 / std::log(double{selection_uniforms[1][columns[k]]} * selection_uniforms[2][columns[k]]));
      for (int r = 0; r < z.row_count; ++r) points[r][k] *= student_t_scale;
    }
    terms[t].gaussian->unwhiten(points, points);
    scatter_columns(points.get_view(), columns, z);
  }
}

void MixtureProposal::compute_log_density(std::span<const double> mixture_weights, MatrixView<const double> z,
                                          double* log_proposal_density, double* mode_indices) const {
  thread_local DenseTermSum dense_sum;
  const bool should_prune = get_mode_count() >= kMinPrunedModeCount;
  dense_sum.select_modes(*this, mixture_weights, should_prune);
  if (!should_prune) return dense_sum.evaluate_points(z, log_proposal_density, mode_indices, nullptr);

  std::vector<float> best_log_scores(z.column_count);
  dense_sum.evaluate_points(z, log_proposal_density, mode_indices, best_log_scores.data());
  const PrunedModeSum pruned_sum(*this, mixture_weights, compute_total_mode_weight(*this));
  std::vector<double> point(z.row_count);
  std::vector<std::size_t> dense_columns;
  for (std::size_t i = 0; i < z.column_count; ++i) {
    for (int r = 0; r < z.row_count; ++r) point[r] = z[r][i];
    if (const auto sum = pruned_sum.add_modes(
            point, {log_proposal_density[i], best_log_scores[i], static_cast<int>(mode_indices[i])})) {
      log_proposal_density[i] = sum->log_density;
      mode_indices[i] = sum->best_mode_index;
    } else {
      dense_columns.push_back(i);
    }
  }
  if (dense_columns.empty()) return;

  PaddedMatrix<double> dense_points, results(2, dense_columns.size());
  gather_columns(z, dense_columns, dense_points);
  dense_sum.select_modes(*this, mixture_weights, false);
  dense_sum.evaluate_points(dense_points, results[0], results[1], nullptr);
  for (std::size_t k = 0; k < dense_columns.size(); ++k) {
    log_proposal_density[dense_columns[k]] = results[0][k];
    mode_indices[dense_columns[k]] = results[1][k];
  }
}

void MixtureProposal::serialize(Archive& archive) {
  archive("shapes", modes);
  archive("weights", mode_masses);
  archive("spares", defensive_components);
}

}  // namespace jaunt
