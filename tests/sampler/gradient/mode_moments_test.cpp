#include "sampler/gradient/mode_moments.hpp"

#include <gtest/gtest.h>

#include "sampler/gradient/gradient_fixtures.hpp"

namespace jaunt::testing {
namespace {

// Independent draws from modes at -100 and 100. In the first mode, half of the chains are displaced by
// `shift`.
double compute_max_mode_r_hat(double shift) {
  const EvaluationContext context(make_mixture_model(1, 1, {{1, 0, 1}}), Communicator::get_self());
  Ensemble ensemble(context, 64);
  ModeMoments moments(ensemble.get_partition(),
                      {{{.mean = {-100}, .metric = {}}, {.mean = {100}, .metric = {}}}});
  RandomStream random{RandomKey(1)};
  for (int sweep = 0; sweep < 200; ++sweep) {
    for (const int h : {0, 1}) {
      const WalkerView walkers = ensemble.get_half(h);
      for (std::size_t i = 0; i < walkers.get_point_count(); ++i) {
        const bool is_first_mode = random.draw_uniform() < 0.5;
        walkers.get_mode_indices()[i] = is_first_mode ? 0 : 1;
        walkers.get_z()[0][i] = random.draw_normal() + (is_first_mode ? h * shift - 100 : 100);
      }
    }
    moments.record_sweep(ensemble);
  }
  return moments.compute_nested_r_hats(context.communicator).at(0);
}

// The first value is 1 + 0.0003 chi-square(7) / 7. The second is sqrt(1 + 0.5 * 0.25 * 8 / 7), with a
// standard error of 0.0035: a false-alarm rate under 1e-7.
TEST(ModeMoments, NestedRHatShowsADisagreementWithinOneMode) {
  EXPECT_LT(compute_max_mode_r_hat(0), 1.005);
  EXPECT_NEAR(compute_max_mode_r_hat(1), 1.069, 0.02);
}

}  // namespace
}  // namespace jaunt::testing
