#include <cmath>

#include "config/backend_registry.hpp"
#include "config/run_file.hpp"
#include "model/backends/compile_cache.hpp"
#include "model/crash_handler.hpp"
#include "services/open_model.hpp"
#include "support/temporary_directory_fixture.hpp"

namespace jaunt {
namespace {

using testing::HasSubstr;

const std::string kIncludeDirectives = "#include <jaunt/model.h>\n#include <math.h>\n#include <stdlib.h>\n";
const std::string kLogLikelihoodSignature =
    "double jaunt_log_likelihood(const double* x, const void* context) ";

class CompiledModel : public TemporaryDirectoryTest {
 protected:
  void SetUp() override { setenv("JAUNT_CACHE", (directory.get_path() / "cache").c_str(), 1); }

  Model compile_model(const std::string& file_name, const std::string& source,
                      const Communicator& communicator = Communicator::get_self()) {
    write_file("it's a $directory/d.csv", "y,site\n2,north\n5,south\n");
    RunFile run_file =
        read_run_file(write_file("it's a $directory/r.toml",
                                 R"(parameter = [{ name = "a", prior = 'normal(0, 1)', size = 2 }]
        model = { builtin = "", data = "d.csv", options = { gain = 3, mesh = "d.csv" } })"),
                      {"model.source=" + write_file("it's a $directory/" + file_name, source).string()});
    return open_model(run_file, communicator);
  }

  Model compile_with_open_body(const std::string& open_body) {
    return compile_model("m.c", kIncludeDirectives + kLogLikelihoodSignature +
                                    "{ return 0; }\nvoid* jaunt_open(const jaunt_setup* s) { " + open_body +
                                    "; return 0; }");
  }

  static double compute_log_likelihood(const Model& model, double first_parameter = 1) {
    const double x[] = {0, first_parameter, 0, 2}, log_priors[] = {0, 0};
    double values[2];
    model.evaluate_batch({x, 2, 2, 2}, log_priors, values, ErrorPolicy::stop);
    return values[1];
  }

  long count_cached_libraries() const {
    const std::filesystem::recursive_directory_iterator files(directory.get_path() / "cache");
    return std::count_if(begin(files), end(files),
                         [](const auto& file) { return file.path().extension() == ".so"; });
  }
};
using CompiledModelMpi = CompiledModel;

TEST_F(CompiledModel, CompilesOncePerSourceAndHeaderContent) {
  const std::string source =
      "#include \"deep/a.h\"\n" + kLogLikelihoodSignature + "{ return context ? 0 : x[1] * GAIN; }";
  write_file("it's a $directory/deep/a.h", "#include \"b.h\"\n");
  for (const int gain : {3, 4, 3}) {
    write_file("it's a $directory/deep/b.h", "#define GAIN " + std::to_string(gain));
    EXPECT_EQ(compute_log_likelihood(compile_model("m.c", source)), 2 * gain);
  }
  EXPECT_EQ(count_cached_libraries(), 2);
}

TEST_F(CompiledModel, SupportsAllOptionalFunctionsInC) {
  Model model = compile_model("m.c", kIncludeDirectives + R"(#include <stdio.h>
    #include <string.h>
    void* jaunt_open(const jaunt_setup* s) {
      int row_count;
      double* gain = malloc(sizeof *gain);
      *gain = jaunt_column(s, 0, "Y", &row_count)[1] * jaunt_number(s, "gain", NAN) + jaunt_number(s, "offset", 1);
      FILE* mesh = fopen(jaunt_path(s, "mesh"), "r");
      if (!mesh || fclose(mesh) || row_count != 2 || strcmp(s->names[1], "a[1]") || strcmp(jaunt_text_column(s, 0, "site", 0)[1], "south"))
        jaunt_fail(s, "unexpected setup values");
      jaunt_expect(s, "a", 2);
      jaunt_derived(s, "sum");
      return gain;
    }
    void jaunt_close(void* gain) { free(gain); setenv("JAUNT_TEST_CLOSED", "1", 1); }
    void jaunt_log_likelihood_batch(const double* x, int point_count, double* values, const void* gain) {
      for (int i = 0; i < point_count; ++i) values[i] = x[2 * i + 1] * *(const double*)gain;
    }
    double jaunt_gradient(const double* x, double* gradient, const void* gain) { return x[1] * (gradient[1] = *(const double*)gain); }
    void jaunt_derive(const double* x, double* derived, const void* gain) { *derived = x[0] + x[1]; }
    int jaunt_thread_safe(void) { return 0; })");
  EXPECT_EQ(compute_log_likelihood(model), 32);
  EXPECT_TRUE(model.likelihood->has_gradient() && !model.likelihood->is_thread_safe());
  const double x[] = {1, 2};
  double sum = 0;
  model.evaluate_derived({x, 2, 1, 1}, {&sum, 1, 1, 1});
  EXPECT_EQ(sum, 3);
  EXPECT_EQ(std::getenv("JAUNT_TEST_CLOSED"), nullptr);
  model.likelihood.reset();
  EXPECT_NE(std::getenv("JAUNT_TEST_CLOSED"), nullptr);
}

const std::string kFortranSource = R"(module fit
  use jaunt
  real(c_double), allocatable :: y(:)
contains
  type(c_ptr) function jaunt_open(setup) bind(c)
    type(jaunt_setup), intent(in) :: setup
    y = jaunt_column(setup, "y") * jaunt_number(setup, "gain")
    if (jaunt_text(setup, "mesh") // jaunt_text(setup, "mode", "!") // jaunt_name(setup, 2) /= "d.csv!a[1]") stop
    if (jaunt_text_cell(setup, "site", 2) /= "south") call jaunt_fail(setup, jaunt_scratch(setup))
    call jaunt_expect(setup, "a", 2)
    jaunt_open = c_null_ptr
  end function
  real(c_double) function jaunt_log_likelihood(x, context) bind(c)
    real(c_double), intent(in) :: x(2)
    type(c_ptr), value :: context
    if (x(1) > 50) stop
    jaunt_log_likelihood = merge(jaunt_impossible(), sum(x * y), x(1) < -50)
  end function
end module
)";

TEST_F(CompiledModel, SupportsSetupFunctionsInFortran) {
  const Model model = compile_model("m.f90", kFortranSource);
  EXPECT_EQ(compute_log_likelihood(model), 36);
  EXPECT_TRUE(std::isinf(compute_log_likelihood(model, -60)));
  EXPECT_FALSE(model.likelihood->is_thread_safe());
  EXPECT_EXIT((install_crash_handlers(), compute_log_likelihood(model, 60)), testing::ExitedWithCode(1),
              "STOP, at a.0. = 60, a.1. = 2");
}

TEST_F(CompiledModel, ReportsPointOfCrashOrException) {
  const Model model =
      compile_model("m.cpp", kIncludeDirectives + "#include <csignal>\n" + kLogLikelihoodSignature +
                                 "{ if (*x == 7) std::raise(SIGSEGV); if (*x == 6) std::raise(SIGBUS); "
                                 "if (*x == 8) exit(0); if (*x == 9) throw 1; return 0; }");
  EXPECT_TRUE(model.likelihood->is_thread_safe());
  EXPECT_EXIT((install_crash_handlers(), compute_log_likelihood(model, 7)), testing::ExitedWithCode(1),
              "fault. at a.0. = 7");
  EXPECT_EXIT((install_crash_handlers(), compute_log_likelihood(model, 6)), testing::ExitedWithCode(1),
              "bus error. at a.0. = 6");
  EXPECT_EXIT((install_crash_handlers(), compute_log_likelihood(model, 8)), testing::ExitedWithCode(1),
              "STOP, at a.0. = 8");
  EXPECT_THAT([&] { compute_log_likelihood(model, 9); },
              testing::ThrowsMessage<RunError>(HasSubstr("at a[0] = 9")));
}

TEST_F(CompiledModel, LoadsPrebuiltLibrary) {
  RunFile run_file;
  run_file.parameters = {{"a", "normal(0, 1)", 2}};
  run_file.model.backend = read_model_backend(
      ConfigValue::make_table(
          "model", {{"library",
                     (get_or_compile_library({{write_file("m.c", kLogLikelihoodSignature + "{ return K; }")},
                                              {"-DK=4"},
                                              directory.get_path()})
                          .path)
                         .string()}}),
      {});
  EXPECT_EQ(compute_log_likelihood(open_model(run_file, Communicator::get_self())), 4);
  run_file.model.backend = read_model_backend(
      ConfigValue::make_table("model", {{"library", (directory.get_path() / "m.c").string()}}), {});
  EXPECT_INPUT_ERROR(open_model(run_file, Communicator::get_self()), "cannot load the shared library");
}

TEST_F(CompiledModel, ThrowsInputErrorForInvalidModels) {
  EXPECT_INPUT_ERROR(compile_model("m.c", "\n" + kLogLikelihoodSignature + "{ return y; }"), "m.c:2:");
  EXPECT_INPUT_ERROR(compile_model("m.cpp", kLogLikelihoodSignature + "{ return 0; }"), "extern \"C\"");
  EXPECT_INPUT_ERROR(
      compile_model("m.c", "double absent(void);" + kLogLikelihoodSignature + "{ return absent(); }"),
      "undefined symbol: absent");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_column(s, 0, \"site\", 0)"),
                     "d.csv:2: in column \"site\"");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_number(s, \"heat\", NAN)"),
                     "requires the option \"heat\"");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_number(s, \"mesh\", 0)"), "must be a number");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_number(s, \"gains\", 0)"),
                     "does not read the option \"gain\"");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_expect(s, \"a\", 3)"),
                     "expects \"a\" of size 3, but the run file has \"a\" of size 2");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_derived(s, \"a\")"), "a unique, non-empty name");
  EXPECT_INPUT_ERROR(compile_with_open_body("jaunt_derived(s, \"b\")"), "a definition of jaunt_derive");
}

TEST_F(CompiledModelMpi, PropagatesErrorFromOneRankToAll) {
  const std::string source = kIncludeDirectives + kLogLikelihoodSignature + "{ return 0; }\n" +
                             "void* jaunt_open(const jaunt_setup* s) { if (s->rank == " +
                             std::to_string(Communicator::get_world().get_rank_count() - 1) +
                             ") jaunt_fail(s, \"no licence\"); return 0; }";
  EXPECT_INPUT_ERROR(compile_model("m.c", source, Communicator::get_world()), "no licence");
}

}  // namespace
}  // namespace jaunt
