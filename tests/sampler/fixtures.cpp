#include "sampler/fixtures.hpp"

#include <array>
#include <cmath>

#include "core/byte_archive.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "sampler/state/proposal_density.hpp"
#include "target/replicated_points.hpp"

namespace jaunt::testing {
namespace {

class FunctionLikelihood : public Likelihood {
 public:
  FunctionLikelihood(LogLikelihood function, int size) : function_(std::move(function)), size_(size) {}
  void evaluate_points(const double* points, std::span<double> values) const override {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = function_(points + i * size_);
  }

 private:
  LogLikelihood function_;
  int size_;
};

class TwoGaussianLikelihood final : public FunctionLikelihood {
 public:
  explicit TwoGaussianLikelihood(double separation)
      : FunctionLikelihood(
            [this](const double* x) {
              return compute_log_add_exp(compute_component_log_density(x, 0),
                                         compute_component_log_density(x, 1));
            },
            2),
        separation_(separation) {}

  bool has_gradient() const override { return true; }
  void evaluate_gradients(const double* x, std::span<double> values, double* gradient) const override {
    evaluate_points(x, values);
    for (const double value : values) {
      const double responsibility = std::exp(compute_component_log_density(x, 0) - value);
      *gradient++ =
          -responsibility * (x[0] + separation_ / 2) - (1 - responsibility) * 4 * (x[0] - separation_ / 2);
      *gradient++ = -responsibility * x[1] - (1 - responsibility) * 4 * x[1];
      x += 2;
    }
  }

 private:
  double compute_component_log_density(const double* x, int k) const {
    const double variance = k == 0 ? 1 : 0.25;
    return std::log((k == 0 ? 0.9 : 0.1) / variance) - kLogTwoPi -
           (square(x[0] - (k - 0.5) * separation_) + square(x[1])) / (2 * variance);
  }

  double separation_;
};

using InvarianceStatistics = std::array<double, 5>;

InvarianceStatistics compute_statistics(Ensemble& ensemble) {
  InvarianceStatistics sums{};
  for (const int h : {0, 1}) {
    const WalkerView walkers = ensemble.get_half(h);
    for (std::size_t i = 0; i < walkers.get_point_count(); ++i) {
      const double first_coordinate = walkers.get_x()[0][i],
                   last_coordinate = walkers.get_x()[walkers.get_x().row_count - 1][i];
      const InvarianceStatistics terms{first_coordinate, first_coordinate > 0 ? 1.0 : 0.0,
                                       square(first_coordinate), square(last_coordinate),
                                       walkers.get_log_density()[i]};
      for (std::size_t s = 0; s < sums.size(); ++s) sums[s] += terms[s];
    }
  }
  return sums;
}

}  // namespace

Model make_model(const std::vector<Parameter>& parameters, LogLikelihood log_likelihood,
                 const Points& start) {
  const ParameterSpace space(parameters, start);
  return {space, std::make_shared<FunctionLikelihood>(std::move(log_likelihood), space.get_element_count())};
}

std::vector<Parameter> make_uniform_parameters(int size, double half_width) {
  return {{.name = "x", .prior = format_text("uniform({}, {})", -half_width, half_width), .size = size}};
}

Model TwoGaussianMixture::make_model() const {
  return {ParameterSpace(make_uniform_parameters(2, separation + 20), {}),
          std::make_shared<TwoGaussianLikelihood>(separation)};
}

std::vector<double> TwoGaussianMixture::draw_sample(RandomStream& random) const {
  const bool is_wide_component = random.draw_uniform() < 0.9;
  const double sd = is_wide_component ? 1 : 0.5;
  return {(is_wide_component ? -separation : separation) / 2 + sd * random.draw_normal(),
          sd * random.draw_normal()};
}

MixtureProposal TwoGaussianMixture::make_mismatched_proposal() const {
  return {{ModeProposal::make_gaussian(Gaussian::make_diagonal({-separation / 2, 0}, std::array{1.3, 0.8})),
           ModeProposal::make_gaussian(Gaussian::make_diagonal({separation / 2, 0}, std::array{0.4, 0.7}))},
          {0.5, 0.5},
          {}};
}

void initialize_walkers(Ensemble& ensemble, const Target& target, const MixtureProposal& mixture,
                        const std::function<std::vector<double>(std::size_t)>& get_position) {
  Points points;
  for (std::size_t i = 0; i < ensemble.get_partition().get_walker_count(); ++i)
    points.push_back(get_position(i));
  const ReplicatedPoints evaluated_points(target.context.get_space(), target.parameterization, points);
  target.evaluate_points(evaluated_points.get_view());
  evaluate_proposal_density(mixture, mixture.compute_mixture_weights(), evaluated_points.get_view());
  ensemble.initialize_walkers(evaluated_points.get_view(),
                              [](std::size_t walker_index) { return walker_index; });
}

double compute_invariance_z_score(Move& move, const Target& target, const MixtureProposal& mixture,
                                  const std::function<std::vector<double>(RandomStream&)>& draw_sample,
                                  std::size_t walker_count, int replicate_count, int sweep_count) {
  Ensemble ensemble(target.context, walker_count);
  InvarianceStatistics sums{}, squared_sums{};
  for (int replicate = 0; replicate < replicate_count; ++replicate) {
    const RandomKey key = RandomKey(20270104)[replicate];
    RandomStream random(key["starts"]);
    initialize_walkers(ensemble, target, mixture, [&](std::size_t) { return draw_sample(random); });
    const InvarianceStatistics initial_statistics = compute_statistics(ensemble);
    for (int sweep_index = 0; sweep_index < sweep_count; ++sweep_index)
      move.run_sweep(ensemble, {sweep_index, key[sweep_index]});
    const InvarianceStatistics final_statistics = compute_statistics(ensemble);
    for (std::size_t s = 0; s < sums.size(); ++s) {
      sums[s] += final_statistics[s] - initial_statistics[s];
      squared_sums[s] += square(final_statistics[s] - initial_statistics[s]);
    }
  }
  double max_z_score = 0;
  for (std::size_t s = 0; s < sums.size(); ++s)
    max_z_score = std::max(max_z_score, std::abs(sums[s]) / std::sqrt(squared_sums[s] + 1e-300));
  return max_z_score;
}

Result run_to_completion(const Model& model, const Settings& settings, const Communicator& communicator) {
  Sampler sampler(model, settings, communicator);
  while (!sampler.is_finished()) sampler.step();
  return sampler.get_result();
}

std::string format_summary_exactly(const Summary& summary) {
  std::string text = format_text("{} {} {} {} {} {} {}", summary.converged, summary.sweeps,
                                 summary.evaluations, summary.min_ess, summary.draws_ess,
                                 summary.log_evidence.value_or(0), summary.best_log_posterior);
  for (const Estimate& estimate : summary.parameters)
    text += format_text(" {} {} {} {} {}", estimate.mean, estimate.sd, estimate.mean_error, estimate.q05,
                        estimate.q95_error);
  for (const Mode& mode : summary.modes)
    text += format_text(" {} {}", mode.weight, join_text(mode.mean, " "));
  if (const auto& ladder = summary.ladder) {
    text += format_text(" {} {} {} {}", join_text(ladder->betas, " "), join_text(ladder->swap_rates, " "),
                        ladder->round_trips, ladder->log_evidence_error.value_or(0));
  }
  return text;
}

std::string format_summary_after_resuming(const Model& model, const Settings& settings,
                                          const Communicator& communicator, int checkpoint_interval) {
  auto sampler = std::make_unique<Sampler>(model, settings, communicator);
  for (int step = 1; !sampler->is_finished(); ++step) {
    sampler->step();
    if (step % checkpoint_interval != 0) continue;
    std::string bytes;
    ByteArchive output_archive(&bytes);
    sampler->serialize(output_archive);
    sampler = std::make_unique<Sampler>(model, settings, communicator);
    ByteArchive input_archive(bytes);
    sampler->serialize(input_archive);
  }
  return format_summary_exactly(sampler->get_result().summary);
}

}  // namespace jaunt::testing
