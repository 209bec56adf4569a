#include "proposal/mixture/mode_proposal_fit.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "core/byte_archive.hpp"
#include "core/numbers.hpp"
#include "parallel/communicator.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

// Exact draws of a density whose odd coordinates depend quadratically on the preceding ones.
TrainingSet draw_curved_training_set(int dimension, std::size_t point_count) {
  TrainingSet points{PaddedMatrix<double>(dimension, point_count),
                     std::vector(point_count, 1.0 / static_cast<double>(point_count)),
                     {},
                     {}};
  RandomStream random(RandomKey(21));
  for (std::size_t i = 0; i < point_count; ++i) {
    double log_density = -dimension * kLogTwoPi / 2;
    for (int r = 0; r < dimension; ++r) {
      const double noise = random.draw_normal();
      points.z[r][i] = noise + (r % 2 == 1 ? square(points.z[r - 1][i]) : 0);
      log_density -= square(noise) / 2;
    }
    points.log_volumes.push_back(std::log(points.weights[i]) - log_density);
    points.is_held_out.push_back(i % 5 == 0 ? 1 : 0);
  }
  return points;
}

std::string fit_to_bytes(const TrainingSet& points, const Communicator* communicator) {
  auto fit = fit_mode_proposal(nullptr, points, NetworkTrainingRequest{points}, RandomKey(22), communicator);
  EXPECT_TRUE(fit && fit->proposal.autoregressive);
  std::string bytes;
  ByteArchive{&bytes}("fit", fit);
  return bytes;
}

// The dimension is high enough for the training steps to be divided between threads.
TEST(ModeProposalFitMpi, IsIdenticalOnAnyLayout) {
  const TrainingSet points = draw_curved_training_set(40, 2000);
  const int thread_count = get_thread_count();
  set_thread_count(1);
  const std::string expected_bytes = fit_to_bytes(points, nullptr);
  set_thread_count(2);
  const Communicator world = Communicator::get_world();
  EXPECT_TRUE(fit_to_bytes(points, &world) == expected_bytes);
  parallel_for(2, [&](std::size_t index) {
    if (index == 1) {
      EXPECT_TRUE(fit_to_bytes(points, nullptr) == expected_bytes) << "nested in parallel_for()";
    }
  });
  set_thread_count(thread_count);
}

}  // namespace
}  // namespace jaunt
