// The progress and the messages that the ensemble sampler and the gradient sampler share.
#pragma once

#include <cstdint>
#include <string>

#include "sampler/evaluation_budget.hpp"
#include "sampler/sampler.hpp"
#include "sampler/stopping_rule.hpp"

namespace jaunt {

/// `sweep_cost` is the expected evaluation count of a sweep.
Progress make_sampling_progress(const StoppingRule& stopping_rule, const EvaluationBudget& budget,
                                std::int64_t sweep_count, std::int64_t min_sweep_count, double sweep_cost);

/// Returns the stage of a run that has recorded `sweep_count` sweeps, for describe_early_stop().
std::string describe_sampler_stage(std::int64_t sweep_count);

/// Returns the problem of a run that ended at `stage`, before its target.
std::string describe_early_stop(const EvaluationBudget& budget, const std::string& stage);

std::string describe_batch_means_minimum(std::int64_t min_sweep_count);

}  // namespace jaunt
