#include "parallel/work_stealing.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>

namespace jaunt {
namespace {

using namespace std::chrono_literals;

/// The input of a task is its global index.
TaskList make_index_tasks(std::size_t first_index, std::size_t task_count) {
  TaskList tasks{1, 2};
  for (std::size_t index = first_index; index < first_index + task_count; ++index) {
    tasks.global_indices.push_back(index);
    tasks.inputs.push_back(static_cast<double>(index));
  }
  return tasks;
}

TEST(WorkStealingMpi, RunsEachTaskOnceAndReturnsOutputsToOwner) {
  const Communicator world = Communicator::get_world();
  for (const int thread_count : {1, 3}) {
    for (const std::size_t tasks_per_rank_index : {0, 1, 40, 2000}) {
      const TaskList tasks =
          make_index_tasks(10000UZ * world.get_rank(), tasks_per_rank_index * world.get_rank());
      std::atomic<std::int64_t> run_count = 0;
      const auto run_task = [&](std::span<const double> input, std::span<double> output) {
        ++run_count;
        if (tasks_per_rank_index < 100) std::this_thread::sleep_for(200us);
        output[0] = -input[0];
        output[1] = 2 * input[0];
      };
      std::vector<double> expected;
      for (const double input : tasks.inputs) expected.insert(expected.end(), {-input, 2 * input});
      EXPECT_EQ(run_with_work_stealing(world, tasks, run_task, thread_count, 0), expected);
      EXPECT_EQ(world.all_reduce_sum(run_count.load()), world.all_reduce_sum(std::ssize(tasks.inputs)));
    }
  }
}

// The only thread of the owner is blocked in its first task, until the message exchange has gone on for a
// while.
TEST(WorkStealingMpi, StealsFromRankThatIsInLongTask) {
  const Communicator world = Communicator::get_world();
  const TaskList tasks = make_index_tasks(0, world.is_root() ? 30 : 0);
  const std::thread::id main_thread = std::this_thread::get_id();
  const auto run_task = [&](std::span<const double> input, std::span<double> output) {
    EXPECT_EQ(std::this_thread::get_id(), main_thread);
    if (world.is_root() && input[0] == 0) std::this_thread::sleep_for(1s);
    output[0] = world.get_rank();
  };
  const std::vector<double> outputs = run_with_work_stealing(world, tasks, run_task, 1, 0);
  EXPECT_TRUE(outputs.empty() || outputs[outputs.size() - 2] > 0);
}

TEST(WorkStealingMpi, AllRanksThrowErrorOfLowestIndex) {
  const Communicator world = Communicator::get_world();
  const auto run_task = [](std::span<const double> input, std::span<double> /*output*/) {
    const auto index = static_cast<int>(input[0]);
    if (index == 17) std::this_thread::sleep_for(50ms);
    if (index >= 17) throw std::domain_error(std::to_string(index));
  };
  EXPECT_THAT(
      [&] { run_with_work_stealing(world, make_index_tasks(15UZ * world.get_rank(), 15), run_task, 2, 0); },
      testing::ThrowsMessage<std::domain_error>(testing::StrEq("17")));
}

TEST(WorkStealingMpi, ErrorOfOneRankEndsAllRanks) {
  const Communicator world = Communicator::get_world();
  const auto run_task = [&](std::span<const double> /*input*/, std::span<double> /*output*/) {
    if (world.is_root()) throw std::domain_error("only on rank 0");
  };
  EXPECT_THAT([&] { run_with_work_stealing(world, make_index_tasks(world.get_rank(), 1), run_task, 1, 0); },
              testing::ThrowsMessage<std::exception>(testing::StrEq("only on rank 0")));
}

TEST(WorkStealingMpi, InterruptionEndsAllRanks) {
  const Communicator world = Communicator::get_world();
  struct TestInterruption {};
  const auto run_task = [](std::span<const double> input, std::span<double> /*output*/) {
    if (input[0] == 0) throw TestInterruption{};
  };
  EXPECT_THROW(run_with_work_stealing(world, make_index_tasks(5UZ * world.get_rank(), 5), run_task, 1, 0),
               TestInterruption);
}

}  // namespace
}  // namespace jaunt
