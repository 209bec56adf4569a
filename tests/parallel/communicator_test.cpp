#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/random.hpp"
#include "jaunt/error.hpp"
#include "parallel/distributed_map.hpp"
#include "parallel/reproducible_sum.hpp"

namespace jaunt {
namespace {

// Needs about 4 GiB of memory on each rank.
TEST(Parallel, GathersMoreThanTwoGibibytesSlow) {
  const Communicator world = Communicator::get_world();
  const std::size_t local_count = (std::size_t{1} << 28) / world.get_rank_count() + 3;
  std::vector<std::uint64_t> local_values(local_count);
  std::iota(local_values.begin(), local_values.end(), local_count * world.get_rank());
  const std::vector<std::uint64_t> values = world.all_gather(local_values);
  EXPECT_TRUE(
      std::ranges::equal(values, std::views::iota(std::size_t{0}, local_count * world.get_rank_count())));
}

TEST(ParallelMpi, SumsDoNotDependOnThePartition) {
  std::vector<double> terms(1001);
  RandomStream random(RandomKey(1));
  for (double& term : terms) term = random.draw_normal() * std::exp(5 * random.draw_normal());
  const Partition partition(terms.size(), Communicator::get_world());
  const double sum =
      sum_reproducibly(Communicator::get_world(),
                       std::span(terms).subspan(partition.get_first_index(), partition.get_local_count()));
  EXPECT_EQ(sum, sum_reproducibly(Communicator::get_self(), terms));
  EXPECT_NEAR(sum, std::accumulate(terms.begin(), terms.end(), 0.0), 1e-12 * std::abs(sum));
}

TEST(ParallelMpi, PartitionAssignsEachIndexToOneRank) {
  for (const std::size_t total_count : {1, 2, 17, 100}) {
    const Partition partition(total_count, Communicator::get_world(), 4);
    EXPECT_EQ(
        Communicator::get_world().all_reduce_sum(static_cast<std::int64_t>(partition.get_local_count())),
        total_count);
    for (std::size_t i = 0; i < partition.get_local_count(); ++i)
      EXPECT_EQ(partition.get_owner_rank(partition.get_first_index() + i),
                Communicator::get_world().get_rank());
  }
}

TEST(ParallelMpi, DistributedMapPreservesOrder) {
  const auto results =
      map_distributed(Communicator::get_world(), 5, [](std::size_t i) { return std::string(i, 'x'); });
  EXPECT_EQ(results, (std::vector<std::string>{"", "x", "xx", "xxx", "xxxx"}));
}

TEST(ParallelMpi, ErrorOnOneRankPropagatesToAllRanks) {
  const Communicator communicator = Communicator::get_world();
  const auto throw_on_last_rank = [&] {
    if (communicator.get_rank() == communicator.get_rank_count() - 1) throw InputError("injected error");
  };
  EXPECT_THROW(communicator.run_and_propagate_errors(throw_on_last_rank), InputError);
  EXPECT_THROW(parallel_for(9, [](std::size_t) { throw RunError("injected error"); }), RunError);
}

}  // namespace
}  // namespace jaunt
