// The part of a Stan model's translation unit that is the same for every model, and is precompiled. Like
// bridge-inl.hpp, it is C++17 that jaunt embeds as text and compiles against the user's CmdStan.

// The base class of a generated model instantiates its log density 16 times, for virtual functions. The
// bridge calls two instantiations directly, so this replacement saves most of the compilation time.
#define STAN_MODEL_MODEL_BASE_CRTP_HPP
#include <stan/model/prob_grad.hpp>
namespace stan::model {
template <class Model>
struct model_base_crtp : prob_grad {
  explicit model_base_crtp(std::size_t parameter_count) : prob_grad(parameter_count) {}
};
}  // namespace stan::model

// clang-format off: Stan's Eigen plugins precede any other use of Eigen.
#include <stan/model/model_header.hpp>
#include <tbb/global_control.h>
// clang-format on
