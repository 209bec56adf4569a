#include "services/bench_workloads.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <memory>

#include "core/numbers.hpp"
#include "core/profiler.hpp"
#include "core/random.hpp"
#include "jaunt/error.hpp"
#include "sampler/sampler.hpp"
#include "sdp/maxcut/maxcut_solver.hpp"

namespace jaunt {
namespace {

struct SamplerWorkloadSpec {
  const char* name;
  const char* move;
  const char* kernel;
  bool is_tempered;
  int dimension;
  int size_divisor;  ///< The walker count is requested_size / size_divisor, and at least 64.
};
constexpr std::array<SamplerWorkloadSpec, 4> kSamplerWorkloads{
    {{"islands", "teleport", "islands", false, 10, 1},
     {"ladder", "teleport", "islands", true, 10, 8},
     {"pairwise", "teleport", "pairwise", false, 2, 4},
     {"serial", "serial-teleport", "islands", false, 2, 100}}};

void run_busy_loop(double iteration_count) {
  volatile double sink = 0.5;
  double value = sink;
  for (auto remaining_count = static_cast<std::int64_t>(iteration_count); remaining_count > 0;
       --remaining_count)
    value = 0.5 * value + 0.25;
  sink = value;
}

/// Two unit Gaussians, at -2 and +2 on every axis.
class BimodalBenchLikelihood final : public Likelihood {
 public:
  explicit BimodalBenchLikelihood(int dimension) : dimension_(dimension) {}

  void evaluate_points(const double* points, std::span<double> values) const override {
    for (double& value : values) {
      double negative_mode_term = 0, positive_mode_term = 0;
      for (const double x : std::span(points, dimension_)) {
        negative_mode_term -= square(x + 2) / 2;
        positive_mode_term -= square(x - 2) / 2;
      }
      value = compute_log_add_exp(negative_mode_term, positive_mode_term);
      if (cost.iteration_count > 0)
        run_busy_loop(cost.iteration_count * (cost.is_variable ? compute_cost_factor(value) : 1));
      points += dimension_;
    }
  }

  EvaluationCost cost;

 private:
  // Returns min(1/u, 100), scaled to mean 1, where u is a hash of `value` that is uniform on (0, 1].
  static double compute_cost_factor(double value) {
    const auto hash = std::bit_cast<std::uint64_t>(value) * 0x9e3779b97f4a7c15ULL;
    return std::min(0x1p64 / (static_cast<double>(hash) + 1), 100.0) / (1 + std::log(100.0));
  }

  int dimension_;
};

Workload make_sampler_workload(const SamplerWorkloadSpec& spec, std::int64_t requested_size,
                               EvaluationCost cost, const Communicator& communicator) {
  Settings settings;
  settings.walkers = std::max<std::int64_t>(requested_size / spec.size_divisor, 64);
  settings.sweeps = 1'000'000;
  settings.max_evaluations = std::int64_t{1} << 60;
  settings.move = spec.move;
  settings.kernel = spec.kernel;
  if (spec.is_tempered) settings.tempering.emplace();
  const auto likelihood = std::make_shared<BimodalBenchLikelihood>(spec.dimension);
  likelihood->cost = cost;
  const ParameterSpace space({{.name = "x", .prior = "normal(0, 3)", .size = spec.dimension}}, {});
  const auto sampler = std::make_shared<Sampler>(Model{space, likelihood}, settings, communicator);
  while (sampler->get_progress().phase != "sampling") {
    if (sampler->is_finished())
      throw RunError(std::string("workload ") + spec.name + " finished before the sampling phase");
    sampler->step();
  }
  return {*settings.walkers, [sampler] { sampler->step(); },
          [sampler](Archive& archive) { sampler->serialize(archive); },
          [sampler] { return sampler->collect_batches(); }};
}

/// The graph has mean degree 6 and weights +1 or -1. Edges join neighbors on a 3-D torus if `is_torus`, and
/// random vertices otherwise.
Workload make_max_cut_workload(bool is_torus, std::int64_t requested_size, const Communicator& communicator) {
  const auto side_length = static_cast<std::int32_t>(std::max(std::lround(std::cbrt(requested_size)), 8L));
  const std::int32_t vertex_count = side_length * side_length * side_length;
  RandomStream random{RandomKey(1)["benchmark graph"]};
  std::vector<Edge> edges;
  for (std::int32_t from = 0; from < vertex_count; ++from) {
    for (const std::int32_t stride : {1, side_length, side_length * side_length}) {
      const std::int32_t neighbor =
          from + stride * (from / stride % side_length == side_length - 1 ? 1 - side_length : 1);
      const std::int32_t to =
          is_torus ? neighbor : static_cast<std::int32_t>(random.draw_index(vertex_count));
      edges.push_back({from, to, random.draw_index(2) == 0 ? 1.0 : -1.0});
    }
  }
  SdpOptions options;
  options.gap = 1e-5;
  const auto solver =
      std::make_shared<MaxCutSolver>(make_graph(vertex_count, std::move(edges)), options, communicator);
  const auto step_solver = [solver] {
    if (solver->is_relaxation_finished())
      throw RunError("the SDP was solved before its steps were timed; lower --steps");
    solver->step();
  };
  return {vertex_count, step_solver, [solver](Archive& archive) { solver->serialize(archive); }};
}

}  // namespace

double EvaluationCost::measure_iterations_per_second() {
  constexpr double kIterationCount = 1e7;
  const double start_time = read_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
  run_busy_loop(kIterationCount);
  return kIterationCount / (read_clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_time);
}

std::vector<std::string> list_workload_names() {
  std::vector<std::string> names{"sdp", "sdp-random"};
  for (const SamplerWorkloadSpec& spec : kSamplerWorkloads) names.emplace_back(spec.name);
  return names;
}

Workload prepare_workload(const std::string& name, std::int64_t requested_size, EvaluationCost cost,
                          const Communicator& communicator) {
  for (const SamplerWorkloadSpec& spec : kSamplerWorkloads) {
    if (name == spec.name) return make_sampler_workload(spec, requested_size, cost, communicator);
  }
  return make_max_cut_workload(name == "sdp", requested_size, communicator);
}

}  // namespace jaunt
