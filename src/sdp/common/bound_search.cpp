#include "sdp/common/bound_search.hpp"

#include <algorithm>

namespace jaunt {

double compute_error_probability(std::int64_t attempt_number) {
  return kCertificateErrorProbability / static_cast<double>(attempt_number * (attempt_number + 1));
}

void BoundSearch::Parameters::serialize(Archive& archive) {
  archive("base", base_value);
  archive("low", lower);
  archive("high", upper);
  archive("first", initial_trial);
  archive("enough", stop_threshold);
  archive("resolution", relative_tolerance);
  archive("most_steps", max_step_count);
}

void BoundSearch::start_search(const Parameters& parameters, std::vector<double> diagonal,
                               std::vector<double> shift_direction) {
  parameters_ = parameters;
  diagonal_ = std::move(diagonal);
  shift_direction_ = std::move(shift_direction);
  trial_value_ = parameters.initial_trial;
  rejected_value_ = parameters.lower;
  is_running_ = true;
}

void BoundSearch::stop_search() {
  is_running_ = false;
  certificate_.reset();
  diagonal_ = shift_direction_ = std::vector<double>();
}

void BoundSearch::step(RowMajorMatrix<float>* deflation_basis) {
  if (!certificate_) {
    std::vector<double> diagonal(diagonal_.size());
    for (std::size_t i = 0; i < diagonal.size(); ++i)
      diagonal[i] = diagonal_[i] + (trial_value_ - parameters_.base_value) * shift_direction_[i];
    ++attempt_count_;
    certificate_.emplace(a_, std::move(diagonal), key_[attempt_count_],
                         compute_error_probability(attempt_count_), deflation_basis);
  }
  ++step_count_;
  const auto status = certificate_->step();
  if (status == DefinitenessCertificate::Status::undecided &&
      certificate_->get_step_count() < parameters_.max_step_count)
    return;
  certificate_.reset();
  if (status == DefinitenessCertificate::Status::definite) {
    parameters_.upper = std::min(parameters_.upper, trial_value_);
  } else {
    rejected_value_ = trial_value_;
  }
  trial_value_ = (rejected_value_ + parameters_.upper) / 2;
  const bool is_within_tolerance = parameters_.upper - rejected_value_ <=
                                   parameters_.relative_tolerance * (parameters_.upper - parameters_.lower);
  if (parameters_.upper <= parameters_.stop_threshold || is_within_tolerance ||
      !(rejected_value_ < trial_value_ && trial_value_ < parameters_.upper))
    stop_search();
}

void BoundSearch::serialize(Archive& archive) {
  archive("attempts", attempt_count_);
  archive("steps", step_count_);
  archive("running", is_running_);
  if (!is_running_) return;
  archive("plan", parameters_);
  archive("trial", trial_value_);
  archive("refuted", rejected_value_);
  a_.serialize_row_values(archive, "diagonal", diagonal_);
  a_.serialize_row_values(archive, "slopes", shift_direction_);
  bool has_certificate = certificate_.has_value();
  archive("testing", has_certificate);
  if (has_certificate && archive.is_loading())
    certificate_.emplace(a_, compute_error_probability(attempt_count_));
  if (has_certificate) archive("certificate", *certificate_);
}

}  // namespace jaunt
