#include "config/fingerprints.hpp"
#include "config/run_file.hpp"
#include "core/random.hpp"
#include "formats/table_file.hpp"
#include "support/temporary_directory_fixture.hpp"

namespace jaunt {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Tables = TemporaryDirectoryTest;
using RunFiles = TemporaryDirectoryTest;
using Fuzz = TemporaryDirectoryTest;

const std::string kModelTableText = "[model]\nsource = 'm.c'\n";
const std::string kRunFileText = kModelTableText + R"(options = { mesh = "m.exo", heat = 2 }
[[parameter]]
name = "a.b"
prior = 'normal(0, 1)'
size = 2
[[parameter]]
name = "c"
fixed = 3
)";

std::string encode_utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char character : ascii) bytes += {character, '\0'};
  return bytes;
}

TEST_F(Tables, ParsesAllEncodingsAndDelimiters) {
  for (const std::string& text : {
           "t,vel\n1.5,-2\n3,4e-1\n"s,
           "\xEF\xBB\xBFt,vel\r\n1.5,-2\r\n3,.4"s,
           "t,vel\r1.5,-2\r3,0.4\r"s,
           encode_utf16("t\tvel\r\n1.5\t-2\r\n3\t0.4\r\n"),
           "sep=;\nt;vel\n1,5;-2\n3;0,4\n"s,
           "\"t\",\"vel\"\n\"1,5\",\"-2\"\n\"3\",\"0,4\"\n"s,
           "Velocities, second run\nExported,2024\n\nt,vel\n\n1.5,-2\n,\n3,0.4\n\n"s,
           "Run 7;;\nt;vel;\n1.5;-2;\n3;0.4;\n"s,
           " VEL , T , note\n\u22122, +1.5, \"a, b\"\n4d-1, 3,\n"s,
           "# made by savetxt\n# t vel\n1.5   -2\n# a remark\n  3\t0.4\n"s,
           ",t,vel\n0,1.5,-2\n1,3,0.4\n"s,
       }) {
    SCOPED_TRACE(text);
    const DataTable table = read_table(write_file("d.csv", text));
    EXPECT_THAT(table.get_numeric_column("t"), ElementsAre(1.5, 3));
    EXPECT_THAT(table.get_numeric_column("vel"), ElementsAre(-2, 0.4));
  }
  EXPECT_THAT(read_table(write_file("d.csv", "Speeds, fast\nspeed in km\n1,5\n2\n"))
                  .get_numeric_column("speed in km"),
              ElementsAre(1.5, 2));
}

TEST_F(Tables, ReportsLineAndCauseOfErrors) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "d.csv:1: the table is empty"},
      {"t,v\n", "d.csv:1: no row of numbers"},
      {"1,2\n3,4\n", "d.csv:1: a table requires a header"},
      {"t,v\n1,2\n3\n", "d.csv:3: the row has 1 cells"},
      {"t,v\n1,5,2,5\n3,4\n", "d.csv:2: the row has 4 cells"},
      {"t,v\n1,2\n3,x\n", "d.csv:3: in column \"v\", \"x\" is not a finite number"},
      {"t,v\n1,nan\n", "d.csv:2: in column \"v\", \"nan\" is not"},
      {"t,v\n1,2\n3,\n", "d.csv:3: in column \"v\", an empty cell"},
      {"v,t\n#DIV/0!,2\n3,4\n", "d.csv:2: in column \"v\", \"#DIV/0!\""},
      {"v\n3\n#N/A\n", "d.csv:3: in column"},
      {"t;v\n1;1,234\n", "is ambiguous"},
      {"t;v\n1,5;1.234\n", "has a decimal point"},
      {"time,vv\n1,2\n",
       "d.csv:1: the header (the line before the first numeric row) has no column \"v\"; the nearest is "
       "\"vv\""},
      {"v,v\n1,2\n", "2 columns are named"},
      {"t,v\n1,2\n\xE9\n", "d.csv:3: the file is not UTF-8"},
  };
  for (const auto& test_case : cases)
    EXPECT_INPUT_ERROR(read_table(write_file("d.csv", test_case.first)).get_numeric_column("v"),
                       test_case.second);
  std::filesystem::resize_file(write_file("d.csv", ""), kMaxTableBytes + 1);
  EXPECT_INPUT_ERROR(read_table(directory.get_path() / "d.csv"), "exceeds the limit");
  std::string header, row;
  for (std::size_t i = 0; i <= kMaxTableColumnCount; ++i) {
    header += "a,";
    row += "1,";
  }
  EXPECT_INPUT_ERROR(read_table(write_file("d.csv", header + "\n" + row)), "at most 100000 columns");
}

TEST_F(RunFiles, ParsesEveryKey) {
  write_file("m.c", "");
  write_file("s.csv", "other,A.B[1],a.b[0]\nx,2,1\n");
  const RunFile run_file = read_run_file(write_file("r.toml", R"(seed = 5
walkers = 1e5
sweeps = 7
stored_draws = 1e6
max_evaluations = 1e9
max_seconds = 10
checkpoint_seconds = 0.5
start = "s.csv"
move = "hmc"
kernel = "pairwise"
on_error = "reject"
teleported = ["a.b"]
proposal_covariance = [[1, 0], [0, 2.5]]
warm_up = false
tempering = { ladder = "alps", scheme = "simulated", leaps = false, temperatures = [1, 4], modes = [[0, 1, 0]] }
)" + kRunFileText));
  const Settings& settings = run_file.settings;
  EXPECT_EQ(std::tuple(settings.seed, *settings.walkers, *settings.sweeps, *settings.stored_draws,
                       *settings.max_evaluations),
            std::tuple(5U, 100000, 7, 1000000, 1000000000));
  EXPECT_EQ(std::tuple(*run_file.max_seconds, run_file.checkpoint_seconds, run_file.on_error),
            std::tuple(10, 0.5, ErrorPolicy::reject));
  EXPECT_EQ(std::tuple(settings.move, settings.kernel, settings.teleported.at(0), settings.warm_up),
            std::tuple("hmc", "pairwise", "a.b", false));
  EXPECT_EQ(std::tuple(settings.tempering->ladder, settings.tempering->scheme, settings.tempering->leaps),
            std::tuple("alps", "simulated", false));
  EXPECT_EQ(settings.start, (Points{{1, 2, 3}}));
  EXPECT_EQ(settings.proposal_covariance, (Points{{1, 0}, {0, 2.5}}));
  EXPECT_EQ(settings.tempering->modes, (Points{{0, 1, 3}}));
  EXPECT_THAT(settings.tempering->temperatures, ElementsAre(1, 4));
  EXPECT_EQ(run_file.output_path, directory.get_path() / "r.h5");
  EXPECT_EQ(run_file.model.options, (ModelOptions{{"heat", 2.0}, {"mesh", "m.exo"}}));
}

TEST_F(RunFiles, AppliesOverrides) {
  write_file("m.c", "");
  const auto path = write_file("r.toml", "ess = 5\nwalkers = 8\noutput = 'a.h5'\n" + kRunFileText);
  const RunFile run_file = read_run_file(
      path, {"sweeps=1e2", "walkers=", "parameter.c.prior=uniform(0, 1)", "parameter.a.b.lower=-.5",
             "model.options.heat=3", "tempering.ladder=power", "output=b.h5"});
  EXPECT_EQ(run_file.settings.sweeps, 100);
  EXPECT_FALSE(run_file.settings.walkers || run_file.parameters[1].fixed);
  EXPECT_EQ(run_file.parameters[0].lower, -0.5);
  EXPECT_EQ(run_file.settings.tempering->ladder, "power");
  EXPECT_EQ(run_file.model.options.at("heat"), ModelOptions::mapped_type(3.0));
  EXPECT_EQ(run_file.output_path, "b.h5");
  EXPECT_INPUT_ERROR(read_run_file(path, {"walker=3"}),
                     "--set walker: unknown key \"walker\"; the nearest valid key is \"walkers\"");
  EXPECT_INPUT_ERROR(read_run_file(path, {"walkers"}), "KEY=VALUE");
  EXPECT_INPUT_ERROR(read_run_file(path, {"ess.x=1"}), "not a table");
  EXPECT_INPUT_ERROR(read_run_file(path, {"parameter.ab.size=1"}), "the nearest is \"a.b\"");
  EXPECT_INPUT_ERROR(read_run_file(path, {"parameter.c.prior=normal(0)"}),
                     "--set parameter.prior: parameter \"c\"");
}

TEST_F(RunFiles, ReportsLineAndCauseOfErrors) {
  write_file("m.c", "");
  write_file("s.csv", "p\n0.5\n\n2\n");
  const std::string parameter_header = "[[parameter]]\nname = 'p'\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "requires a [model]"},
      {"\nmove = teleport\n", "r.toml:2: "},
      {"\nseconds = 3\n" + kRunFileText,
       "r.toml:2: unknown key \"seconds\"; the nearest valid key is \"max_seconds\""},
      {"ess = 1\nsweeps = 2\n" + kRunFileText, "r.toml:2: sweeps conflicts with ess"},
      {"walkers = 1.5\n" + kRunFileText, "r.toml:1: walkers must be an integer"},
      {"walkers = 1e30\n" + kRunFileText, "walkers must be an integer"},
      {"seed = 'one'\n" + kRunFileText, "seed must be a number, but is the string \"one\""},
      {"ess = 0\n" + kRunFileText, "r.toml:1: ess must be greater than 0"},
      {"max_seconds = -1\n" + kRunFileText, "max_seconds must be at least 0, got -1"},
      {"move = 'strech'\n" + kRunFileText, "the nearest is \"stretch\""},
      {"start = [1, 2]\n" + kRunFileText, "r.toml:1: the point has 2 values"},
      {kRunFileText + "seed = 1\n", "r.toml:11: unknown key \"seed\" in parameter; it belongs at the top"},
      {kModelTableText, "requires a [[parameter]]"},
      {kModelTableText + "builtin = 'gauss-2'\n", "r.toml:3: builtin conflicts with source"},
      {kModelTableText + "data = 'none.csv'\n", "r.toml:3: model.data: cannot read"},
      {"[model]\nsource = 's.csv'\n", "is not C"},
      {"[model]\nbuiltin = 'gauss-2'\n" + parameter_header, "defines its own"},
      {kModelTableText + parameter_header + "prior = 'normal(0, 0)'\n",
       "r.toml:5: parameter \"p\": prior \"normal(0, 0)\""},
      {kModelTableText + parameter_header + "prior = 'flat'\n",
       "r.toml:5: parameter \"p\": a flat prior requires the key start"},
      {kModelTableText + parameter_header + "fixed = 1\n" + parameter_header + "fixed = 1\n",
       "r.toml:7: parameter \"p\" is defined twice"},
      {"start = 's.csv'\n" + kModelTableText + parameter_header + "prior = 'beta(1, 1)'\n",
       "s.csv:4: p = 2 is not strictly between"},
  };
  for (const auto& test_case : cases)
    EXPECT_INPUT_ERROR(read_run_file(write_file("r.toml", test_case.first)), test_case.second);
}

TEST_F(RunFiles, FingerprintsDependOnValuesNotFormatting) {
  write_file("m.c", "");
  const auto path = write_file("r.toml", kRunFileText);
  const auto compute_test_fingerprints = [&](const std::string& data, const std::string& assignment) {
    return compute_fingerprints(
        read_run_file(path, {"model.data=" + write_file("d.csv", data).string(), assignment}));
  };
  const auto base_fingerprints = compute_test_fingerprints("t,v\n1,2.5\n", "ess=10");
  EXPECT_EQ(base_fingerprints,
            compute_test_fingerprints("V;t\r\n2,5;1\r\n", "parameter.a.b.prior=Normal(0.0,1)"));
  EXPECT_NE(base_fingerprints.at("data"), compute_test_fingerprints("t,v\n1,2.6\n", "ess=10").at("data"));
  EXPECT_NE(base_fingerprints.at("option heat"),
            compute_test_fingerprints("t\n1\n", "model.options.heat=3").at("option heat"));
  EXPECT_NE(base_fingerprints.at("parameter a.b"),
            compute_test_fingerprints("t\n1\n", "parameter.a.b.upper=1").at("parameter a.b"));
}

/// Calls `parse_input` on `iteration_count` mutations of `seed_inputs`. Each call must return or throw
/// InputError, and both outcomes must occur.
template <class ParseCallback>
void fuzz_parser(const std::vector<std::string>& seed_inputs, int iteration_count,
                 const ParseCallback& parse_input) {
  const std::vector<std::string> fragments = {",",  ";",  "\t",   "\n",    " ",   "\"", "#",  "(", ")",
                                              "[",  "]",  "=",    ".",     "-",   "0",  "9",  "e", "/",
                                              "pi", "\r", "e300", "e-300", "nan", "é",  "\0"s};
  RandomStream random(RandomKey(11));
  int rejected_count = 0;
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    std::string text = seed_inputs[random.draw_index(seed_inputs.size())];
    for (std::size_t edit_count = 1 + random.draw_index(3); edit_count > 0; --edit_count) {
      const std::size_t offset = random.draw_index(text.size() + 1), length = random.draw_index(3);
      text.replace(offset, length,
                   random.draw_index(4) == 0 ? "" : fragments[random.draw_index(fragments.size())]);
    }
    try {
      parse_input(text);
    } catch (const InputError&) {
      ++rejected_count;
    } catch (const std::exception& error) {
      FAIL() << text << ": " << error.what();
    }
  }
  EXPECT_TRUE(rejected_count > 0 && rejected_count < iteration_count) << rejected_count;
}

TEST_F(Fuzz, ParsesOrRejectsMutatedPriors) {
  fuzz_parser({"uniform(-10, 2 * pi)", "gamma(12.5, 100)", "student_t(30, log(20), 100)", "beta(0.25, 120)",
               "inverse_gamma(300, 200)", "log_normal(100, 1 / (30))"},
              1000, [](const std::string& text) {
                ParameterSpace({{.name = "p", .prior = text, .lower = 0.01}}, {});
              });
}

TEST_F(Fuzz, ParsesOrRejectsMutatedTables) {
  fuzz_parser({"t,v\n1,2\n3.5,\"4\"\n", "Title\nt;v\n1,5;2\n", "# t v\n1 2\n3 4\n", "v\n1\n",
               encode_utf16("t\tv\n1\t2\n")},
              3000, [&](const std::string& text) {
                const DataTable table = read_table(write_file("d.csv", text));
                for (const auto& column : table.columns)
                  ASSERT_EQ(column.numbers.size() + 1, table.line_numbers.size());
                table.get_numeric_column("v");
              });
}

TEST_F(Fuzz, ParsesOrRejectsMutatedOverrides) {
  write_file("m.c", "");
  const auto path = write_file("r.toml", kRunFileText);
  fuzz_parser({"walkers=100", "parameter.a.b.size=3", "model.options.heat=2", "start=[[1, 2, 3]]",
               "tempering={leaps=true}"},
              3000, [&](const std::string& text) { compute_fingerprints(read_run_file(path, {text})); });
}

}  // namespace
}  // namespace jaunt
