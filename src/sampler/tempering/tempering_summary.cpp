#include "sampler/tempering/tempering_summary.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"

namespace jaunt {

void merge_stepping_stone_evidence(Summary& summary, const LadderSummary& ladder_summary) {
  if (!ladder_summary.log_evidence) return;
  const double log_evidence = *ladder_summary.log_evidence,
               error = ladder_summary.log_evidence_error.value_or(0);
  if (!summary.log_evidence) {
    summary.log_evidence = log_evidence;
    summary.log_evidence_error = error;
  }
  const double z_score = std::abs(*summary.log_evidence - log_evidence) /
                         std::hypot(summary.log_evidence_error.value_or(0), error);
  if (z_score < 4.5) return;
  summary.notes.push_back(
      format_text("The stepping-stone evidence is {:.1f} standard errors from the teleport estimate (log "
                  "evidence {:.3f} and {:.3f}). Either the high-temperature levels mix poorly or the "
                  "proposal does not cover the posterior: run with a higher ess to distinguish the two.",
                  z_score, log_evidence, *summary.log_evidence));
}

void update_best_point(Summary& summary, const ParameterSpace& space, const LaplaceMixture& modes) {
  ReplicatedPoints mode_centers = modes.mode_centers;
  mode_centers.reparameterize(space, space.make_parameterization(TransformKind::identity));
  const WalkerView points = mode_centers.get_view();
  for (std::size_t k = 0; k < points.get_point_count(); ++k) {
    if (!(points.get_log_density()[k] > summary.best_log_posterior)) continue;
    summary.best_log_posterior = points.get_log_density()[k];
    summary.best_point.clear();
    for (const int element : space.get_free_elements())
      summary.best_point.push_back(points.get_x()[element][k]);
  }
}

void add_ladder_notes(Summary& summary, const TemperatureLadder& ladder, const AdaptationResult& adaptation) {
  if (ladder.is_automatic()) {
    summary.notes.push_back(
        format_text("Teleports cannot cross between the {} modes (warm-up expects {:.2g}% to be accepted), "
                    "so the sampler added an alps ladder. {}",
                    adaptation.proposal.get_mode_count(), 100 * adaptation.expected_acceptance_rate,
                    ladder.get_level_count() == 1
                        ? "The modes have similar shapes, so its mode jumps need no level with beta > 1."
                        : format_text("Its last level has beta = {:.4g}.", ladder.get_betas().back())));
  }
  const auto irregular_mode_count =
      std::ranges::count(ladder.get_modes().components, false, &LaplaceMode::is_regular);
  if (irregular_mode_count > 0 && !ladder.is_power_ladder()) {
    summary.notes.push_back(format_text(
        "{} of the ladder's {} modes lie on a bound, or have a singular or indefinite Hessian. "
        "Their covariances are taken from warm-up instead, which can slow mixing but introduces no bias.",
        irregular_mode_count, ladder.get_modes().size()));
  }
}

void check_mode_mixing(Summary& summary, const TemperatureLadder& ladder,
                       const ModeMixingDiagnostic& mixing_diagnostic) {
  if (mixing_diagnostic.has_mixed_modes() || ladder.get_modes().size() < 2) return;
  const Tempering& tempering = ladder.get_tempering();
  summary.problems.insert(
      summary.problems.begin(),
      format_text("The {} ladder has not mixed the walkers between the modes, so the mode weights are "
                  "unreliable. Try {}, or raise max_evaluations.",
                  tempering.ladder,
                  ladder.is_power_ladder()    ? "the hat or alps ladder"
                  : !tempering.leaps          ? "leaps = true"
                  : tempering.ladder == "hat" ? "the alps ladder"
                                              : "a model with a gradient and move = \"hmc\""));
  for (Mode& mode : summary.modes)
    mode.weight_error = std::max(mode.weight_error, mixing_diagnostic.get_total_variation() / 2);
}

void check_aborted_excursions(Summary& summary, const LadderCounters& counters) {
  const double aborted_count = counters[LadderCounters::kAbortedExcursions],
               excursion_count = counters.get_attempt_count(0, 1);
  if (aborted_count <= 1e-3 * excursion_count) return;
  summary.problems.push_back(
      format_text("More than 0.1% of the simulated tempering excursions ({:.0f} of {:.0f}) reached the step "
                  "limit before returning to beta = 1. Try scheme = \"parallel\", or fewer temperatures.",
                  aborted_count, excursion_count));
}

}  // namespace jaunt
