#pragma once

#include <utility>

#include "config/model_backend.hpp"

namespace jaunt {

/// A function of the calling Python or C++ program. A run file cannot select it, so it has no key.
class FunctionBackend final : public ModelBackend {
 public:
  explicit FunctionBackend(std::shared_ptr<const Likelihood> likelihood)
      : likelihood_(std::move(likelihood)) {}

  std::shared_ptr<const Likelihood> create_likelihood(const ModelSpecification& /*model*/,
                                                      const ParameterSpace& /*space*/,
                                                      const Communicator& /*communicator*/) const override {
    return likelihood_;
  }

 private:
  std::shared_ptr<const Likelihood> likelihood_;
};

}  // namespace jaunt
