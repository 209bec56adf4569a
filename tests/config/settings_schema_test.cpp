#include "config/settings_schema.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>

#include "config/fingerprints.hpp"
#include "config/run_file.hpp"
#include "core/format.hpp"
#include "support/temporary_directory_fixture.hpp"

namespace jaunt {
namespace {

using SettingsSchema = TemporaryDirectoryTest;

std::string read_project_file(const std::string& relative_path) {
  std::ifstream file(JAUNT_SOURCE_DIR "/" + relative_path);
  return {std::istreambuf_iterator(file), {}};
}

std::string format_python_type(const SettingRow& row) {
  if (!row.choices.empty()) return format_text("Literal[{}]", join_text(row.choices, ", ", "\"{}\""));
  struct TypeNames {
    const char* operator()(bool*) const { return "bool"; }
    const char* operator()(std::uint64_t*) const { return "int"; }
    const char* operator()(std::optional<std::int64_t>*) const { return "float | None"; }  // Such as 1e6.
    const char* operator()(double*) const { return "float | None"; }
    const char* operator()(std::optional<double>*) const { return "float | None"; }
    const char* operator()(std::string*) const { return "str"; }
    const char* operator()(ErrorPolicy*) const { return "str"; }
    const char* operator()(std::filesystem::path*) const { return "Path | None"; }
    const char* operator()(std::vector<double>*) const { return "Sequence[float]"; }
    const char* operator()(std::vector<std::string>*) const { return "Sequence[str]"; }
    const char* operator()(Points*) const { return "ArrayLike"; }
    const char* operator()(Settings*) const { return "Start"; }
    const char* operator()(std::optional<Tempering>*) const { return "Tempering | None"; }
  };
  return std::visit(TypeNames(), row.member);
}

std::string format_python_fields(const std::vector<SettingRow>& rows) {
  // sample() has a parameter `start`, and the others are inherited from Execution.
  const std::vector<std::string> excluded_keys = {"start", "output", "max_seconds", "checkpoint_seconds"};
  std::string text;
  for (const SettingRow& row : rows) {
    if (!std::ranges::contains(excluded_keys, row.key))
      text += format_text("    {}: {}\n", row.get_local_key(), format_python_type(row));
  }
  return text;
}

TEST_F(SettingsSchema, MatchesPythonTypedDicts) {
  RunFile run_file;
  Tempering tempering;
  const std::string path = "src/bindings/python/jaunt/_keywords.py";
  const std::string expected = format_text(
      "class Tempering(TypedDict, total=False):\n{}\n\nclass Settings(Execution, total=False):\n{}",
      format_python_fields(bind_schema(tempering)), format_python_fields(bind_schema(run_file)));
  EXPECT_TRUE(read_project_file(path).ends_with(expected)) << path << " must end with:\n\n" << expected;
}

TEST_F(SettingsSchema, ManualListsEveryKey) {
  const std::string manual = read_project_file("docs/run-file.md");
  RunFile run_file;
  Tempering tempering;
  for (const auto& rows : {bind_schema(run_file), bind_schema(tempering)}) {
    for (const SettingRow& row : rows) {
      EXPECT_TRUE(manual.contains("\n| `" + row.get_local_key() + "` |") ||
                  manual.contains("`[" + row.key + "]`"))
          << row.key;
    }
  }
}

TEST_F(SettingsSchema, RunFileOverrideAndStructGiveSameRangeError) {
  struct Case {
    std::string assignment;
    Settings settings;
    std::string message;
  };
  const std::vector<Case> cases = {
      {"walkers=0", {.walkers = 0}, "walkers must be at least 1 and at most 2e+09, got 0"},
      {"walkers=2000000001", {.walkers = 2'000'000'001}, "at most 2e+09, got 2000000001"},
      {"ess=0", {.ess = 0}, "ess must be greater than 0 and at most 1e+15, got 0"},
      {"ess=inf", {.ess = INFINITY}, "ess must be greater than 0 and at most 1e+15, got inf"},
      {"sweeps=-3", {.sweeps = -3}, "sweeps must be at least 1, got -3"},
      {"stored_draws=1", {.stored_draws = 1}, "stored_draws must be at least 2, got 1"},
      {"max_evaluations=0", {.max_evaluations = 0}, "max_evaluations must be at least 1, got 0"},
      {"move='nuts'", {.move = "nuts"}, "move cannot be \"nuts\""},
      {"kernel='kde'", {.kernel = "kde"}, "kernel cannot be \"kde\""},
      {"proposal_covariance=[[inf]]",
       {.proposal_covariance = {{INFINITY}}},
       "proposal_covariance must be finite, got inf"},
      {"tempering.ladder='cap'",
       {.tempering = Tempering{.ladder = "cap"}},
       "tempering.ladder cannot be \"cap\""},
      {"tempering.scheme='serial'",
       {.tempering = Tempering{.scheme = "serial"}},
       "tempering.scheme cannot be \"serial\""},
      {"tempering.temperatures=[1,-2]",
       {.tempering = Tempering{.temperatures = {1, -2}}},
       "tempering.temperatures must be greater than 0, got -2"}};
  const std::string model_line = "model.builtin = 'gauss-2'\n";
  for (const Case& test_case : cases) {
    EXPECT_INPUT_ERROR(read_run_file(write_file("r.toml", model_line + test_case.assignment)),
                       test_case.message);
    EXPECT_INPUT_ERROR(read_run_file(write_file("r.toml", model_line), {test_case.assignment}),
                       test_case.message);
    EXPECT_INPUT_ERROR(validate_settings(test_case.settings), test_case.message);
  }
  EXPECT_INPUT_ERROR(validate_settings({.ess = NAN}), "got nan");
  validate_settings({.walkers = 2'000'000'000, .ess = 1e15, .sweeps = 1, .stored_draws = 2});
}

// Checkpoints store these texts. A change to one prevents a resume.
TEST_F(SettingsSchema, FingerprintTextsAreStable) {
  RunFile run_file;
  run_file.settings = {.seed = 7,
                       .walkers = 100'000,
                       .ess = 5,
                       .sweeps = 6,
                       .stored_draws = 7,
                       .max_evaluations = 8,
                       .teleported = {"a", "b"},
                       .tempering = Tempering{.leaps = false, .temperatures = {1, 1e5}}};
  EXPECT_EQ(compute_fingerprints(run_file), (Fingerprints{{"seed", "7"},
                                                          {"walkers", "100000"},
                                                          {"move", "teleport"},
                                                          {"kernel", "islands"},
                                                          {"teleported", "a, b"},
                                                          {"warm_up", "true"},
                                                          {"tempering.ladder", "hat"},
                                                          {"tempering.scheme", "parallel"},
                                                          {"tempering.leaps", "false"},
                                                          {"tempering.temperatures", "1, 100000"},
                                                          {"the order of the parameters", ""}}));
}

}  // namespace
}  // namespace jaunt
