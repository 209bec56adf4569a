#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "model/model_failure.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Keeps one example of the model failures that did not stop the run. So that it is independent of the ranks
/// and threads, it is the lexicographically smallest failing point of the first step that had any.
class FailureLog {
 public:
  struct Example {
    std::vector<double> point;  ///< In model space. Empty until a failure is committed.
    std::string message;

    void serialize(Archive& archive) {
      archive("point", point);
      archive("message", message);
    }
  };

  /// Thread-safe.
  void record_failure(const ParameterSpace& space, const ModelFailure& failure);
  /// Ends a step in which the model failed on some rank. Collective.
  void commit_step(const Communicator& communicator);
  /// Ends a step whose failures are not part of the run.
  void discard_step() { local_candidate_ = {}; }

  const Example& get_example() const { return example_; }
  void serialize(Archive& archive);

 private:
  std::mutex mutex_;
  Example example_, local_candidate_;
};

}  // namespace jaunt
