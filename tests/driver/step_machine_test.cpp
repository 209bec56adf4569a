#include "driver/step_machine.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "jaunt/error.hpp"
#include "parallel/partition.hpp"
#include "storage/atomic_file.hpp"
#include "storage/output_lock.hpp"
#include "support/shared_temporary_directory.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Test step machine: each step adds the global index of each element to its value.
struct CountingMachine {
  CountingMachine(const Communicator& communicator, int target_step_count,
                  std::size_t element_count = 100'001)
      : communicator(communicator),
        partition(element_count, communicator),
        values(2, partition.get_local_count()),
        target_step_count(target_step_count) {}

  void step() {
    for (std::size_t i = 0; i < partition.get_local_count(); ++i)
      values[1][i] += static_cast<double>(partition.get_first_index() + i);
    history.push_back("step " + std::to_string(++step_count));
    ++session_step_count;
    step_callback();
  }

  StopStatus run_until_stopped(const StorageOptions& storage) {
    const StepMachine machine{
        .is_finished = [&] { return step_count >= target_step_count; },
        .step = [&] { step(); },
        .get_progress = [] { return ProgressSnapshot{"counting"}; },
        .serialize =
            [&](Archive& archive) {
              archive("steps", step_count);
              archive.serialize_distributed("values", values.get_view(), partition.get_first_index(),
                                            partition.get_total_count());
              archive.serialize_distributed("empty", MatrixView<float>{}, 0, 0);
              archive("history", history);
            },
        .write_results =
            [&](const fs::path& output_path) {
              write_file_atomically(communicator, output_path, {"count", 0, [&](auto& file) {
                                                                  file.set_attribute("steps", step_count);
                                                                }});
            },
        .fingerprints = fingerprints};
    return run_step_machine(machine, storage,
                            {.log_message = [&](const std::string& message) { messages += message; }},
                            communicator);
  }

  void expect_complete() const {
    EXPECT_EQ(history.size(), target_step_count);
    for (std::size_t i = 0; i < partition.get_local_count(); ++i)
      ASSERT_EQ(values[1][i], target_step_count * (partition.get_first_index() + i));
  }

  Communicator communicator;
  Partition partition;
  PaddedMatrix<double> values;
  int target_step_count, step_count = 0, session_step_count = 0;
  std::vector<std::string> history;
  std::map<std::string, std::string> fingerprints{{"seed", "1"}};
  std::function<void()> step_callback = [] {};
  std::string messages;
};

void flip_byte(const fs::path& path, std::streamoff offset) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(offset).get();
  file.seekp(offset).put(static_cast<char>(byte ^ 4));
}

struct Driver : testing::Test {
  SharedTemporaryDirectory directory;
  StorageOptions storage{.output_path = directory / "run.h5"};
  fs::path checkpoint_path = directory / "run.h5.checkpoint";
  Communicator world = Communicator::get_world();
};
using DriverMpi = Driver;

TEST_F(DriverMpi, ResumesWithDifferentRankCount) {
  for (const std::size_t element_count : {2, 100'001}) {
    storage.output_path = directory / std::to_string(element_count);
    CountingMachine(world, 2, element_count).run_until_stopped(storage);
    world.run_on_root(
        [&] { CountingMachine(Communicator::get_self(), 4, element_count).run_until_stopped(storage); });
    CountingMachine resumed_counter(world, 5, element_count);
    EXPECT_FALSE(resumed_counter.run_until_stopped(storage).is_stopped);
    EXPECT_EQ(resumed_counter.session_step_count, 1);
    resumed_counter.expect_complete();
  }
}

TEST_F(DriverMpi, SignalToOneRankStopsAllRanks) {
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) {
    CountingMachine counter(world, 100);
    counter.step_callback = [&] {
      if (counter.session_step_count == 2 && world.get_rank() == world.get_rank_count() - 1)
        std::raise(signal);
    };
    const StopStatus stop_status = counter.run_until_stopped(storage);
    EXPECT_TRUE(stop_status.is_stopped);
    EXPECT_EQ(stop_status.signal, signal);
    EXPECT_EQ(counter.session_step_count, 2);
  }
  EXPECT_EQ(open_jaunt_file(storage.output_path).read_integer_attribute("steps"), 6);
}

TEST_F(Driver, RunsOneStepWhenMaxSecondsIsZero) {
  storage.max_seconds = 0;
  EXPECT_TRUE(CountingMachine(world, 2).run_until_stopped(storage).is_stopped);
  EXPECT_FALSE(CountingMachine(world, 2).run_until_stopped(storage).is_stopped);
}

TEST_F(Driver, ReportsInvalidDuration) {
  storage.checkpoint_seconds = -2.5;
  EXPECT_THAT(
      [&] { storage.validate_durations(); },
      ThrowsMessage<InputError>(HasSubstr("checkpoint_seconds must not be negative or NaN, got -2.5")));
}

TEST_F(Driver, RunsWithoutOutputPath) {
  CountingMachine counter(world, 3);
  EXPECT_FALSE(counter.run_until_stopped({.checkpoint_seconds = 0}).is_stopped);
  counter.expect_complete();
}

TEST_F(DriverMpi, FallsBackToPreviousCheckpointAfterCorruptionOrTruncation) {
  storage.checkpoint_seconds = 0;
  CountingMachine(world, 3).run_until_stopped(storage);
  const auto file_size = static_cast<std::streamoff>(fs::file_size(checkpoint_path));
  for (const std::streamoff offset :
       {std::streamoff{-1}, std::streamoff{9}, file_size / 2, file_size - 30, file_size - 1}) {
    world.wait_at_barrier();
    world.run_on_root([&] {
      offset < 0 ? fs::resize_file(checkpoint_path, file_size / 2) : flip_byte(checkpoint_path, offset);
    });
    CountingMachine counter(world, 3);
    counter.run_until_stopped(storage);
    EXPECT_EQ(counter.session_step_count, 1);
    counter.expect_complete();
    if (world.is_root()) {
      EXPECT_THAT(counter.messages, HasSubstr(offset < 0 ? "truncated" : "checksum does not match"));
    }
  }
}

TEST_F(Driver, RejectsCorruptOrMissingCheckpointWithoutFresh) {
  CountingMachine(world, 1).run_until_stopped(storage);
  flip_byte(checkpoint_path, 100);
  EXPECT_THAT([&] { CountingMachine(world, 1).run_until_stopped(storage); },
              ThrowsMessage<InputError>(HasSubstr("corrupt")));
  fs::remove(checkpoint_path);
  EXPECT_THAT([&] { CountingMachine(world, 1).run_until_stopped(storage); },
              ThrowsMessage<InputError>(HasSubstr("--fresh")));
}

TEST_F(Driver, ReportsChangedFingerprintOrShape) {
  CountingMachine(world, 1).run_until_stopped(storage);
  CountingMachine counter(world, 2);
  counter.fingerprints["seed"] = "2";
  EXPECT_THAT([&] { counter.run_until_stopped(storage); },
              ThrowsMessage<InputError>(HasSubstr("seed changed from 1 to 2")));
  EXPECT_THAT([&] { CountingMachine(world, 2, 7).run_until_stopped(storage); },
              ThrowsMessage<InputError>(HasSubstr("2x7")));
}

TEST_F(Driver, FreshBacksUpEveryExistingRun) {
  storage.fresh = true;
  for (const int target_step_count : {1, 2, 3})
    CountingMachine(world, target_step_count).run_until_stopped(storage);
  EXPECT_EQ(open_jaunt_file(directory / "run.old1.h5").read_integer_attribute("steps"), 1);
  CountingMachine backup_counter(world, 3);
  backup_counter.run_until_stopped({.output_path = directory / "run.old2.h5"});
  EXPECT_EQ(backup_counter.session_step_count, 1);
}

TEST_F(Driver, FreshRenamesNoFileAfterInputError) {
  CountingMachine(world, 1).run_until_stopped(storage);
  storage.fresh = true;
  CountingMachine counter(world, 2);
  counter.step_callback = [] { throw InputError("invalid input"); };
  EXPECT_THROW(counter.run_until_stopped(storage), InputError);
  EXPECT_EQ(std::distance(fs::directory_iterator(directory / ""), {}), 2);
  EXPECT_TRUE(fs::exists(checkpoint_path));
}

TEST_F(Driver, RejectsLockedOutput) {
  const OutputLock lock(storage.output_path);
  EXPECT_THAT([&] { CountingMachine(world, 1).run_until_stopped(storage); },
              ThrowsMessage<InputError>(HasSubstr("another job")));
  EXPECT_TRUE(fs::exists(directory / "run.h5.lock"));
}

}  // namespace
}  // namespace jaunt
