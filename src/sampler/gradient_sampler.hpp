#pragma once

#include <memory>
#include <optional>

#include "sampler/gradient/chain_starts.hpp"
#include "sampler/resolved_settings.hpp"
#include "sampler/sampler.hpp"
#include "sampler/state/adaptation_result.hpp"

namespace jaunt {

/// The many-chain gradient sampler as a step machine, with the conventions of Sampler. One step is one
/// transition of every chain.
class GradientSampler {
 public:
  /// `context` must outlive this object, and have a failure log. Without `starts`, the points of the `start`
  /// setting are used. `previous_counts` are the evaluations of the run so far. Does not evaluate the model.
  GradientSampler(EvaluationContext& context, const ResolvedSettings& resolved_settings,
                  ChainStarts starts = {}, SearchEffort search_effort = {},
                  EvaluationCounts previous_counts = {});
  ~GradientSampler();

  bool is_finished() const;
  void step();
  Progress get_progress() const;
  /// The parameters of `result` must have their names.
  void fill_result(Result& result) const;
  /// Returns the warm-up chains as initial points, or nullopt before one has a nonzero density.
  std::optional<AdaptationResult> get_adaptation_result() const;

  void serialize(Archive& archive);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jaunt
