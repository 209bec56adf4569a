#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "jaunt/settings.hpp"
#include "model/model.hpp"
#include "parallel/communicator.hpp"
#include "sampler/state/result.hpp"
#include "target/batch_histogram.hpp"

namespace jaunt {

/// The progress of a run. Identical on every rank.
struct Progress {
  std::string phase;  ///< "annealing", "mode search", "refinement", "burn-in" or "sampling".
  std::string detail;
  std::int64_t evaluation_count = 0;
  /// An estimate, available once sampling has begun.
  std::optional<std::int64_t> remaining_evaluation_count;
};

/// The sampler as a step machine. One step is one warm-up iteration or one sweep. The state can be serialized
/// between any two steps, and loaded with any number of ranks. All functions except the accessors are
/// collective.
class Sampler {
 public:
  /// Validates `settings`, and throws InputError on every rank if they are invalid. Does not evaluate the
  /// model.
  Sampler(Model model, Settings settings, const Communicator& communicator);
  ~Sampler();

  /// Returns true once the run has converged at its target or reached max_evaluations. Loading a finished run
  /// with a higher target or max_evaluations makes it false again.
  bool is_finished() const;
  void step();
  Progress get_progress() const;

  /// Returns the current estimates. May be called between any two steps, and does not modify the state.
  Result get_result() const;

  /// Returns up to `point_count` points from the current posterior approximation, without evaluating the
  /// model.
  Points get_posterior_points(std::size_t point_count) const;

  /// Returns the batches of likelihood calls since the last call of this function. They are not serialized.
  BatchHistogram collect_batches();

  void serialize(Archive& archive);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jaunt
