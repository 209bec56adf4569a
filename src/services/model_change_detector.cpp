#include "services/model_change_detector.hpp"

#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "model/crash_handler.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kPosteriorReferenceCount = 4;
// A Latin hypercube of n points has one in every slab that holds 2/n of a parameter's prior. A model without
// fingerprints gets more, because nothing else can show a change.
constexpr std::size_t kPriorReferenceCount = 16, kUnfingerprintedPriorReferenceCount = 64;
// The fix of a failure may change log likelihoods that are this far below those of the posterior.
constexpr double kNegligibleLogLikelihoodGap = 100;
constexpr std::string_view kRevertAdvice =
    "Revert the change, or use --fresh to back up the existing run and start a new one";

bool is_model_edit_allowed() {
  const char* value = std::getenv("JAUNT_ALLOW_MODEL_EDIT");
  return value != nullptr && std::string_view(value) == "1";
}

void require_equal_values(const std::expected<void, std::string>& comparison) {
  if (!comparison)
    throw InputError(
        format_text("cannot resume: the model changed. {}\n{}", comparison.error(), kRevertAdvice));
}

}  // namespace

ModelChangeDetector::ModelChangeDetector(const Model& model, const Settings& settings,
                                         CancellableSampler& sampler,
                                         const std::filesystem::path& output_path,
                                         const ProgressObserver& observer, const Communicator& communicator)
    : model_(model),
      settings_(settings),
      sampler_(sampler),
      observer_(observer),
      communicator_(communicator),
      output_path_(output_path),
      failure_marker_path_(output_path.string() + ".failed") {}

ModelChangeDetector::~ModelChangeDetector() { set_crash_marker_path(nullptr); }

void ModelChangeDetector::prepare_step() {
  if (output_path_.empty()) return;
  is_outdated_ = true;
  if (step_count_ == 0 && prior_references_.points.empty()) {
    const bool has_fingerprints =
        dynamic_cast<const FingerprintProvider*>(model_.likelihood.get()) != nullptr;
    const Points points = select_reference_points(
        model_.space, settings_.start,
        has_fingerprints ? kPriorReferenceCount : kUnfingerprintedPriorReferenceCount);
    PriorReferences references;
    if (sampler_.call_with_model([&](const Model& model) {
          references = PriorReferences::evaluate(model, points, communicator_);
        }))
      prior_references_ = std::move(references);
  }
  // Hashing after the first evaluations includes data that the model loads on its first call.
  if (step_count_ == 0 && !is_loaded_)
    communicator_.run_on_root([&] { fingerprints_ = FingerprintTracker(*model_.likelihood, output_path_); });
  if (step_count_ == 1) communicator_.run_on_root([&] { fingerprints_.detect_mutable_files(); });
  ++step_count_;
  if (!has_sampling_references_ && sampler_.get_sampler().get_progress().phase == "sampling") {
    has_sampling_references_ = true;
    update_posterior_references();
  }
}

void ModelChangeDetector::record_failures(const std::function<void()>& callback) const {
  try {
    callback();
  } catch (const RunError&) {
    if (has_checkpoint_) std::ofstream(failure_marker_path_).close();
    throw;
  }
}

void ModelChangeDetector::serialize(Archive& archive) {
  if (!archive.is_loading() && std::exchange(is_outdated_, false)) {
    update_posterior_references();
    communicator_.run_on_root([&] {
      if (step_count_ == 1) fingerprints_.detect_mutable_files();
      fingerprints_.detect_mutable_components();
    });
  }
  archive("witnesses", posterior_references_);
  archive.serialize_if_stored("prior_references", prior_references_);
  archive.serialize_if_stored("model_fingerprints", fingerprints_);
  if (archive.is_loading()) verify_model();
}

void ModelChangeDetector::confirm_checkpoint() {
  enable_failure_marker();
  std::error_code ignored_error;
  if (is_verified_ && communicator_.is_root()) std::filesystem::remove(failure_marker_path_, ignored_error);
}

void ModelChangeDetector::enable_failure_marker() {
  has_checkpoint_ = true;
  set_crash_marker_path(failure_marker_path_.c_str());
}

// Keeps the previous references if a stop signal cancels the new ones.
void ModelChangeDetector::update_posterior_references() {
  const Points points = sampler_.get_sampler().get_posterior_points(kPosteriorReferenceCount);
  PosteriorReferences references;
  const auto evaluate = [&](const Model& model) {
    communicator_.run_on_root([&] { references = PosteriorReferences(model, points); });
  };
  if (!points.empty() && sampler_.call_with_model(evaluate)) posterior_references_ = std::move(references);
}

void ModelChangeDetector::verify_model() {
  is_loaded_ = true;
  FingerprintTracker initial;
  bool allows_edit = false;
  communicator_.run_on_root([&] {
    allows_edit = is_model_edit_allowed() || std::filesystem::exists(failure_marker_path_);
    initial = FingerprintTracker(*model_.likelihood, output_path_);
  });
  PriorReferences references;
  // If a stop signal cancels the evaluations, the run makes no step and the stored state is kept.
  is_verified_ = sampler_.call_with_model([&](const Model& model) {
    references = PriorReferences::evaluate(model, prior_references_.points, communicator_);
    communicator_.run_on_root([&] {
      require_equal_values(posterior_references_.compare_values(model));
      require_equal_values(prior_references_.compare_values(
          references, model.space,
          allows_edit ? posterior_references_.get_min_log_likelihood() - kNegligibleLogLikelihoodGap
                      : -kInfinity));
    });
  });
  if (is_verified_) {
    prior_references_ = std::move(references);
    communicator_.run_on_root([&] { update_fingerprints(std::move(initial), allows_edit); });
    has_accepted_edit_ = communicator_.all_reduce_or(has_accepted_edit_);
  }
  enable_failure_marker();
}

void ModelChangeDetector::update_fingerprints(FingerprintTracker current, bool allows_edit) {
  current.detect_mutable_files();
  current.detect_mutable_components();
  current.copy_mutable_flags(fingerprints_);
  const auto comparison = current.compare_fingerprints(fingerprints_);
  if (!comparison && !allows_edit) {
    throw InputError(
        format_text("cannot resume: the model changed, in {}\n{}. If the change cannot affect the posterior, "
                    "set JAUNT_ALLOW_MODEL_EDIT=1",
                    comparison.error(), kRevertAdvice));
  }
  if (!comparison && observer_.log_message) {
    observer_.log_message(
        format_text("the model changed, in {}; this is accepted because its values at the stored points are "
                    "unchanged and {}",
                    comparison.error(),
                    is_model_edit_allowed() ? "JAUNT_ALLOW_MODEL_EDIT=1" : "a failure stopped the run"));
  }
  has_accepted_edit_ = !comparison;
  fingerprints_ = std::move(current);
}

}  // namespace jaunt
