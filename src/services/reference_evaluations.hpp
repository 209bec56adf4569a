// Values of a model at fixed points, which show whether two instances of it are the same model.
#pragma once

#include <expected>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "model/model.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Log likelihoods and derived quantities at a few points of the posterior. Not collective.
class PosteriorReferences {
 public:
  PosteriorReferences() = default;
  PosteriorReferences(const Model& model, const Points& points);

  /// Describes the first value of `model` that differs from the stored one by more than 1e-6 + 1e-9 |stored|.
  std::expected<void, std::string> compare_values(const Model& model) const;

  /// Returns the lowest stored log likelihood, or -infinity if there is none.
  double get_min_log_likelihood() const;

  void serialize(Archive& archive) {
    archive("points", points_);
    archive("answers", values_);
  }

 private:
  Points points_;
  std::vector<std::vector<double>> values_;  ///< Per point: the log likelihood, then the derived quantities.
};

/// Log likelihoods at points across the prior.
struct PriorReferences {
  Points points;
  std::vector<double> log_likelihoods;  ///< NaN where the model failed or a stop signal cancelled the call.

  /// Evaluates `model` at `points`, which are partitioned over the ranks. Collective.
  static PriorReferences evaluate(const Model& model, Points points, const Communicator& communicator);

  /// Describes the first point at which `current` differs. Skips a point at which the model used to fail, or
  /// at which both values are below `min_log_likelihood`.
  std::expected<void, std::string> compare_values(const PriorReferences& current, const ParameterSpace& space,
                                                  double min_log_likelihood) const;

  void serialize(Archive& archive) {
    archive("points", points);
    archive("log_likelihoods", log_likelihoods);
  }
};

/// Returns up to two points of `start`, then a Latin hypercube sample of `sample_size` points of the prior,
/// minus any that overflow. The points depend on no seed.
Points select_reference_points(const ParameterSpace& space, const Points& start, std::size_t sample_size);

/// Throws InputError if the log likelihood differs between ranks at a few points. Collective.
void check_rank_consistency(const Model& model, const Points& start, const Communicator& communicator);

}  // namespace jaunt
