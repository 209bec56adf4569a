#include "config/backend_registry.hpp"

#include "config/fingerprints.hpp"
#include "config/run_file.hpp"
#include "support/temporary_directory_fixture.hpp"

namespace jaunt {
namespace {

using BackendRegistry = TemporaryDirectoryTest;

TEST_F(BackendRegistry, ValidatesTableOfCallingProgram) {
  const std::string source = write_file("m.c", ""), library = write_file("m.so", "");
  const auto read_backend = [](const ConfigMembers& members, const ModelSpecification& model = {}) {
    return read_model_backend(ConfigValue::make_table("model", members), model);
  };
  EXPECT_FALSE(read_backend({{"source", std::vector{source}}, {"flags", "-O1"}})->get_defined_parameters());
  EXPECT_TRUE(read_backend({{"builtin", "gauss-2"}})->get_defined_parameters());
  EXPECT_INPUT_ERROR(read_backend({}), "one of the keys source, library, builtin");
  EXPECT_INPUT_ERROR(read_backend({{"source", source}, {"library", library}}),
                     "library conflicts with source");
  EXPECT_INPUT_ERROR(read_backend({{"library", library}, {"flags", "-O1"}}), "flags conflicts with library");
  EXPECT_INPUT_ERROR(read_backend({{"source", std::vector<std::string>()}}), "at least one file");
  EXPECT_INPUT_ERROR(read_backend({{"library", library + ".missing"}}), "model.library: cannot read");
  EXPECT_INPUT_ERROR(read_backend({{"builtin", 1.5}}), "model.builtin must be a quoted string, but is 1.5");
  EXPECT_INPUT_ERROR(read_backend({{"builtin", "gauss-2"}}, {.data = {DataTable()}}),
                     "data conflicts with builtin");
}

TEST_F(BackendRegistry, OverrideRemovesKeysOfOtherBackends) {
  const auto path = write_file("r.toml", "model = { source = 'm.c', flags = ['-O1'] }\n");
  EXPECT_EQ(compute_fingerprints(read_run_file(path, {"model.builtin=gauss-2"})).at("builtin"), "gauss-2");
}

}  // namespace
}  // namespace jaunt
