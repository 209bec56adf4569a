// The C++ library. With CMake: find_package(jaunt), and link jaunt::jaunt.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jaunt/error.hpp"
#include "jaunt/execution.hpp"
#include "jaunt/graphs.hpp"
#include "jaunt/parameter.hpp"
#include "jaunt/sdp.hpp"
#include "jaunt/settings.hpp"
#include "jaunt/summary.hpp"

namespace jaunt {

/// `x` holds the parameters in declaration order, untransformed and strictly inside their bounds.
using PointFunction = std::function<double(std::span<const double> x)>;

struct DerivedQuantity {
  std::string name;
  PointFunction value;
};

/// The callbacks of a model. Only the log likelihood is required; it returns -infinity outside the support.
struct Functions {
  PointFunction log_likelihood{};
  /// Batched alternative to log_likelihood: `points` is row-major, with values.size() rows.
  std::function<void(std::span<const double> points, std::span<double> values)> batch{};
  /// Returns the log likelihood and writes its gradient with respect to `x` to `gradient`.
  std::function<double(std::span<const double> x, std::span<double> gradient)> gradient{};
  std::vector<DerivedQuantity> derived{};
  bool thread_safe = true;     ///< If false, only the calling thread invokes the callbacks.
  bool reject_errors = false;  ///< Treat NaN and exceptions as zero likelihood instead of stopping.
  /// Batched alternative to gradient: `gradients` has the shape of `points`, and is zero-initialized.
  std::function<void(std::span<const double> points, std::span<double> values, std::span<double> gradients)>
      gradient_batch{};
};

/// The result of a sampling run, identical on every rank.
struct Posterior {
  Summary summary;
  bool finished = false;   ///< False if a signal or max_seconds stopped the run.
  int signal = 0;          ///< The stop signal received, even if the run then finished, or 0.
  std::string text, json;  ///< The output of `jaunt sample`, without and with --json.

  std::vector<std::string> names;          ///< The parameters that are not fixed, then derived quantities.
  std::vector<std::vector<double>> draws;  ///< Unweighted: draws[q][i] is draw i of names[q].
  std::vector<double> log_likelihood, log_prior;
  std::vector<int> mode;  ///< Each draw's index in summary.modes.

  /// Returns the draws of `name`. Throws InputError if `name` is not in `names`.
  const std::vector<double>& operator[](std::string_view name) const;
};

/// Samples until convergence or until the budget is exhausted; check `summary.converged`. Collective.
///
/// Throws InputError, or RunError with the model's exception nested in it. A failure on only some ranks
/// cannot be propagated to the others, so the error is printed and the MPI job is aborted.
Posterior sample(const Functions& model, const std::vector<Parameter>& parameters,
                 const Settings& settings = {}, const Execution& execution = {});

inline Posterior sample(const PointFunction& log_likelihood, const std::vector<Parameter>& parameters,
                        const Settings& settings = {}, const Execution& execution = {}) {
  return sample(Functions{.log_likelihood = log_likelihood}, parameters, settings, execution);
}

/// Equivalent to `jaunt sample` on the run file `path`. Each of `overrides` is a KEY=VALUE, as for --set. If
/// `execution` leaves output, max_seconds or checkpoint_seconds unset, the run file's value applies.
Posterior sample_run_file(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
                          const Execution& execution = {});

/// Returns the HTML page that `jaunt report` generates for the result file `result_path`.
std::string report(const std::filesystem::path& result_path);

}  // namespace jaunt
