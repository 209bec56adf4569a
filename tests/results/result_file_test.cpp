#include "results/result_file.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "jaunt/error.hpp"
#include "parallel/partition.hpp"
#include "results/draw_variable.hpp"
#include "storage/atomic_file.hpp"
#include "support/shared_temporary_directory.hpp"

namespace jaunt {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kDrawRowCount = 11;

RunRecord make_edge_case_record() {
  RunRecord record;
  for (const char* name : {"a/b", "v[0]", "v[1]", "v[2]", "<b>x", "chain"}) {
    record.summary.parameters.push_back({.name = name, .mean = 0.1, .sd = std::nan("")});
  }
  record.summary.derived = {{.name = "a%2Fb"}, {.name = "v"}};
  record.summary.modes = {{0.75, 0.01, {1, 2}}, {0.25, 0.01, {3, 4}}};
  record.summary.ladder.emplace().betas = {1, 0.5};
  record.summary.log_evidence = -1.0 / 3;
  return record;
}

/// Row r of draw i is 16 i + r. The walkers form two halves, each partitioned across the ranks.
Draws make_indexed_draws(const Communicator& communicator, std::size_t walker_count,
                         std::size_t draws_per_walker) {
  Draws draws{walker_count, draws_per_walker, {}};
  for (const auto& [offset, half_walker_count] :
       {std::pair{0UL, walker_count / 2}, {walker_count / 2, walker_count - walker_count / 2}}) {
    const Partition partition(half_walker_count, communicator);
    auto& [first_walker_index, values] = draws.segments.emplace_back(
        offset + partition.get_first_index(),
        PaddedMatrix<double>(kDrawRowCount, partition.get_local_count() * draws_per_walker));
    for (int r = 0; r < kDrawRowCount; ++r) {
      for (std::size_t i = 0; i < values.get_column_count(); ++i)
        values[r][i] = 16.0 * (first_walker_index * draws_per_walker + i) + r;
    }
  }
  return draws;
}

TEST(ResultFileMpi, RoundTripsDrawsFromAllRanks) {
  const SharedTemporaryDirectory directory;
  const Communicator world = Communicator::get_world();
  const ModeHistory history{{0, 5}, {{0.5, 0.5}, {0.75, 0.25}}};
  for (const auto& [walker_count, draws_per_walker] : {std::pair{0, 0}, {1, 9}, {7, 3}, {200'001, 2}}) {
    write_result_file({world, directory / "run.h5"}, make_edge_case_record(),
                      make_indexed_draws(world, walker_count, draws_per_walker), history, {});
    const ResultFile file(directory / "run.h5");
    EXPECT_EQ(to_json(file.get_record()), to_json(make_edge_case_record()));
    EXPECT_EQ(file.read_mode_history().mode_fractions, history.mode_fractions);
    EXPECT_EQ(file.read_mode_history().sweep_indices, history.sweep_indices);
    ASSERT_EQ(file.get_draw_count(), walker_count * draws_per_walker / kOutputChainCount * kOutputChainCount);
    const std::size_t first_index = file.get_draw_count() / 3;
    const PaddedMatrix<double> draws = file.read_draws(first_index, file.get_draw_count() - first_index);
    for (int r = 0; r < kDrawRowCount; ++r) {
      for (std::size_t i = 0; i < draws.get_column_count(); ++i)
        ASSERT_EQ(draws[r][i], 16.0 * (first_index + i) + r);
    }
    world.wait_at_barrier();
  }
}

TEST(ResultFile, AssignsUniqueDatasetNames) {
  std::vector<std::string> dataset_names;
  for (const DrawVariable& variable : make_draw_variables(make_edge_case_record().summary))
    dataset_names.push_back(variable.dataset_name);
  EXPECT_THAT(dataset_names, testing::ElementsAre("a%2Fb", "v", "<b>x", "chain_", "a%252Fb", "v_",
                                                  "total_log_likelihood", "log_prior", "mode"));
}

TEST(ResultFile, ReportsCauseOfUnreadableFile) {
  const SharedTemporaryDirectory directory;
  const auto expect_open_error = [&](const char* file_name, const char* expected_message) {
    EXPECT_THAT([&] { const ResultFile file(directory / file_name); },
                ThrowsMessage<InputError>(HasSubstr(expected_message)));
  };
  expect_open_error("absent.h5", "No such file");
  std::ofstream(directory / "text.h5") << "not HDF5";
  expect_open_error("text.h5", "text.h5");
  WriteLog write_log;
  hdf5::Node::create_file(directory / "foreign.h5", write_log);
  expect_open_error("foreign.h5", "not a jaunt file");
  hdf5::Node::create_file(directory / "newer.h5", write_log)
      .set_attribute("jaunt_format_version", kFormatVersion + 1);
  expect_open_error("newer.h5", "format version");
}

}  // namespace
}  // namespace jaunt
