#include "storage/checkpoint_store.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <string>
#include <vector>

#include "jaunt/error.hpp"
#include "storage/atomic_file.hpp"
#include "storage/checkpoint_archive.hpp"
#include "storage/output_lock.hpp"
#include "support/shared_temporary_directory.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;
using hdf5::ElementType;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Storage : testing::Test {
  SharedTemporaryDirectory directory;
  fs::path output_path = directory / "run.h5";
  Communicator world = Communicator::get_world();
};
using StorageMpi = Storage;

TEST_F(StorageMpi, DetectsShardThatDoesNotReachTheFile) {
  constexpr std::size_t kColumnCount = 1000;
  const std::size_t total_column_count = kColumnCount * world.get_rank_count();
  const std::vector<double> values(kColumnCount, 1.5);
  const auto write_file = [&](bool should_inject_fault) {
    const auto create_layout = [&](const hdf5::Node& file) {
      file.create_dataset("x", ElementType::float64, {1, total_column_count});
    };
    const auto write_shards = [&](const hdf5::Node& file) {
      file.open_child("x").write_values(
          ElementType::float64, values.data(),
          Archive::Shard{1, kColumnCount, kColumnCount * world.get_rank(), kColumnCount, total_column_count});
      world.wait_at_barrier();
      world.run_on_root([&] {
        if (!should_inject_fault) return;
        const fs::path partial_path = directory / "run.h5.partial";
        std::fstream partial_file(partial_path, std::ios::in | std::ios::out | std::ios::binary);
        partial_file.seekp(-64, std::ios::end) << std::string(8, '\0');
      });
    };
    write_file_atomically(world, output_path,
                          {should_inject_fault ? "second" : "first", 0, create_layout, write_shards});
  };
  write_file(false);
  EXPECT_THAT([&] { write_file(true); }, ThrowsMessage<RunError>(HasSubstr("differ from those written")));
  EXPECT_EQ(read_file_kind(open_jaunt_file(output_path)), "first");
}

TEST_F(StorageMpi, SavesUnderLongPathsAndNamesWithColons) {
  const fs::path deep_directory = directory / std::string(250, 'p') / std::string(250, 'q');
  world.run_on_root([&] { fs::create_directories(deep_directory); });
  for (const std::string& name :
       {std::string("run.h5"), std::string("nfs:12:30.h5"), std::string(230, 'n')}) {
    int value = 7;
    const auto serialize = [&](Archive& archive) { archive("value", value); };
    CheckpointStore store(world, deep_directory / name);
    store.save_checkpoint(serialize);
    value = 0;
    EXPECT_TRUE(store.load_latest(serialize, {}));
    EXPECT_EQ(value, 7);
  }
}

TEST_F(Storage, ReportsFailedRotation) {
  CheckpointStore store(world, output_path);
  store.save_checkpoint([](Archive&) {});
  fs::create_directory(directory / "run.h5.checkpoint.previous");
  EXPECT_THAT([&] { store.save_checkpoint([](Archive&) {}); },
              ThrowsMessage<RunError>(HasSubstr("cannot rename it to")));
  EXPECT_TRUE(store.load_latest([](Archive&) {}, {}));
}

TEST_F(Storage, RejectsValuesShorterThanTheIndex) {
  const auto create_layout = [](const hdf5::Node& file) {
    const std::string index = "x float64 1\n";
    file.write_dataset("index", ElementType::uint8, index.data(), {index.size()});
    file.write_dataset("values", ElementType::uint8, "12345", {5});
    file.create_group("spread");
  };
  write_file_atomically(world, output_path, {"checkpoint", 0, create_layout});
  CheckpointReader reader(open_jaunt_file(output_path), "run.h5");
  double x = 0;
  EXPECT_THAT([&] { reader("x", x); }, ThrowsMessage<InputError>(HasSubstr("/values has 5 bytes")));
}

TEST_F(Storage, StoresAttributeLongerThan64Kibibytes) {
  const std::string text(3'000'000, 's');
  write_file_atomically(world, output_path,
                        {"sample", 0, [&](const hdf5::Node& file) { file.set_attribute("settings", text); }});
  EXPECT_TRUE(open_jaunt_file(output_path).read_string_attribute("settings") == text);
}

TEST_F(Storage, OutputLockIsARecordLockThatSurvivesClosingAnotherDescriptor) {
  const OutputLock lock(output_path);
  const fs::path lock_path = directory / "run.h5.lock";
  std::ifstream(lock_path).close();
  struct flock request{};
  request.l_type = F_WRLCK;
  check_system_call(fcntl(FileDescriptor(lock_path, O_RDWR), F_GETLK, &request));
  EXPECT_EQ(request.l_type, F_WRLCK);
}

}  // namespace
}  // namespace jaunt
