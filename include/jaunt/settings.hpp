#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace jaunt {

/// Points in model space (untransformed). Each has every element of x, including the fixed ones.
using Points = std::vector<std::vector<double>>;

/// The `[tempering]` table of a run file.
struct Tempering {
  std::string ladder = "hat";       ///< power, hat or alps
  std::string scheme = "parallel";  ///< parallel or simulated
  bool leaps = true;
  std::vector<double> temperatures{};  ///< Empty: chosen during warm-up.
  Points modes{};                      ///< Empty: found by the mode search.
};

/// Sampler settings. The field names equal the run-file keys.
struct Settings {
  std::uint64_t seed = 1;
  std::optional<std::int64_t> walkers{};          ///< Default: chosen from the dimension.
  double ess = 10000;                             ///< Target effective sample size of every parameter.
  std::optional<std::int64_t> sweeps{};           ///< Exact sweep count; replaces the `ess` target.
  std::optional<std::int64_t> stored_draws{};     ///< Default: 1e6, or fewer if x has many elements.
  std::optional<std::int64_t> max_evaluations{};  ///< Default: derived from the dimension and the target.
  Points start{};
  std::string move = "auto";  ///< "auto" is "teleport" or, for a large model with a gradient, "hmc".
  std::string kernel = "islands";
  std::vector<std::string> teleported{};  ///< Teleport only these parameters; the others move locally.
  std::vector<std::vector<double>> proposal_covariance{};  ///< Fixed, in model space.
  bool warm_up = true;  ///< If false, walkers are initialized from `start`.
  std::optional<Tempering> tempering{};
  /// The mode search's budget. Default: until its stopping rule holds.
  std::optional<std::int64_t> search_evaluations{};
  /// Starts with NaN for each element that the mode search should fill in. A run file sets it through
  /// `start`.
  Points partial_start{};
  /// If `start` is a sample from a density near the posterior, its normalized log density at each point. The
  /// proposal is then first fitted to those points. NaN excludes a point.
  std::vector<double> start_log_densities{};
};

}  // namespace jaunt
