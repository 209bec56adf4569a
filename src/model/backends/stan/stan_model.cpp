#include "model/backends/stan/stan_model.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <string_view>

#include "core/cancellation.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/numbers.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/backends/stan/stan_names.hpp"
#include "model/crash_handler.hpp"

namespace jaunt {
namespace {

/// Stan draws this many initial points from (-2, 2) before it gives up.
constexpr std::size_t kMaxStartAttemptCount = 100;
constexpr double kStanStartHalfWidth = 2;
/// Start points in this range give the flat priors' normal-score transform a center of 0 and a scale of 1.
constexpr double kCentralHalfWidth = 0.5;
constexpr std::size_t kCalibrationPointCount = 6;
/// A larger variation of the dropped constant is rounding error, or the error of an adaptive solver.
constexpr double kMaxConstantVariation = 1e-7;

std::vector<std::string> split_name_list(std::string_view text) {
  std::vector<std::string> names;
  while (text.contains('\n')) {
    names.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(names.back().size() + 1);
  }
  return names;
}

/// Stan rejects a point whose log density is NaN.
double check_log_density(const char* message, double value) {
  if (message != nullptr && std::isnan(value)) throw RunError(message);
  return std::isnan(value) ? -kInfinity : value;
}

}  // namespace

StanModel::StanModel(const ModelLibrary& library, const std::string& json_data, std::uint64_t seed)
    : seed_(seed), code_hashes_(library.code_hashes) {
  // The library stays loaded, because each thread's autodiff tape has a destructor in it.
  void* handle = dlopen(library.path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) throw InputError(format_text("cannot load the compiled Stan model: {}", dlerror()));
  bridge_ = static_cast<const jaunt_stan_bridge*>(dlsym(handle, "jaunt_stan_functions"));
  void* model = nullptr;
  if (const char* message = bridge_->open_model(json_data.c_str(), seed, &model))
    throw InputError(format_text("Stan rejects the data: {}", trim_whitespace(message)));
  model_.reset(model, bridge_->close_model);
  for (const std::string& name : split_name_list(bridge_->list_names(model, JAUNT_STAN_UNCONSTRAINED_NAMES)))
    element_names_.push_back("unconstrained " + format_stan_name(name));
  if (element_names_.empty()) throw InputError("there is nothing to sample: the parameter count is 0");
  read_outputs();
  match_outputs_to_elements();
  measure_dropped_constant();
}

void StanModel::read_outputs() {
  parameter_count_ = split_name_list(bridge_->list_names(model_.get(), JAUNT_STAN_PARAMETER_NAMES)).size();
  const std::vector<std::string> names =
      split_name_list(bridge_->list_names(model_.get(), JAUNT_STAN_OUTPUT_NAMES));
  for (const std::size_t index : sort_row_major(names))
    outputs_.push_back({format_stan_name(names[index]), index});
}

// Stan does not say which parameters it leaves untransformed, so this compares values at random points.
void StanModel::match_outputs_to_elements() {
  std::map<std::vector<double>, int> elements_by_values;
  std::vector<std::vector<double>> element_values(element_names_.size()), parameter_values(parameter_count_);
  for (std::size_t i = 0; i < kCalibrationPointCount; ++i) {
    const std::vector<double> x = draw_point(i, kStanStartHalfWidth), parameters = constrain_point(x);
    if (std::ranges::any_of(parameters, [](double value) { return std::isnan(value); })) continue;
    for (std::size_t r = 0; r < x.size(); ++r) element_values[r].push_back(x[r]);
    for (std::size_t p = 0; p < parameter_count_; ++p) parameter_values[p].push_back(parameters[p]);
  }
  if (element_values.front().empty()) return;
  for (int r = 0; r < std::ssize(element_values); ++r) elements_by_values[element_values[r]] = r;
  for (std::size_t p = 0; p < parameter_count_; ++p) {
    const auto match = elements_by_values.extract(parameter_values[p]);
    if (!match) continue;
    outputs_[p].element = match.mapped();
    element_names_[match.mapped()] = outputs_[p].name;
  }
}

void StanModel::measure_dropped_constant() {
  std::vector<double> differences, gradient(element_names_.size());
  for (std::size_t i = 0; i < kCalibrationPointCount; ++i) {
    const std::vector<double> x = draw_point(i, kCentralHalfWidth);
    double value = 0, value_without_constant = 0;
    bridge_->compute_log_density(model_.get(), x.data(), &value);
    bridge_->compute_gradient(model_.get(), x.data(), &value_without_constant, gradient.data());
    if (std::isfinite(value) != std::isfinite(value_without_constant)) return;
    if (std::isfinite(value)) differences.push_back(value - value_without_constant);
  }
  if (differences.size() < kCalibrationPointCount / 2) return;
  const auto [lowest, highest] = std::ranges::minmax(differences);
  if (highest - lowest < kMaxConstantVariation) dropped_constant_ = differences.front();
}

std::vector<double> StanModel::draw_point(std::size_t index, double half_width) const {
  RandomStream random(RandomKey(1)["Stan points"], index);
  std::vector<double> x(element_names_.size());
  std::ranges::generate(x, [&] { return half_width * (2 * random.draw_uniform() - 1); });
  return x;
}

std::vector<Parameter> StanModel::list_unconstrained_parameters() const {
  std::vector<Parameter> parameters;
  parameters.reserve(element_names_.size());
  for (const std::string& name : element_names_) parameters.push_back({name, "flat"});
  return parameters;
}

Points StanModel::unconstrain_points(const Points& points, const std::string& key) const {
  Points unconstrained_points;
  for (const auto& [index, point] : std::views::enumerate(points)) {
    if (point.size() != parameter_count_) {
      throw InputError(format_text("{} point {} has {} values, but the parameters have {} elements", key,
                                   index + 1, point.size(), parameter_count_));
    }
    std::vector<double> parameters(parameter_count_),
        &x = unconstrained_points.emplace_back(element_names_.size());
    for (std::size_t p = 0; p < parameter_count_; ++p) parameters[outputs_[p].stan_index] = point[p];
    if (const char* message = bridge_->unconstrain_parameters(model_.get(), parameters.data(), x.data()))
      throw InputError(format_text("{} point {}: {}", key, index + 1, trim_whitespace(message)));
  }
  return unconstrained_points;
}

Points StanModel::find_start_points() const {
  Points points(2, draw_point(0, kCentralHalfWidth));
  for (double& value : points[1]) value = -value;
  std::string reason;
  const auto is_rejected = [&](const std::vector<double>& x) {
    double value = 0;
    const char* message = bridge_->compute_log_density(model_.get(), x.data(), &value);
    if (message != nullptr && std::isnan(value)) throw InputError(std::string(trim_whitespace(message)));
    reason = message != nullptr ? std::string(trim_whitespace(message))
                                : format_text("the log density is {}", value);
    return !std::isfinite(value);
  };
  std::erase_if(points, is_rejected);
  for (std::size_t i = 1; points.empty() && i <= kMaxStartAttemptCount; ++i) {
    if (std::vector<double> x = draw_point(i, kStanStartHalfWidth); !is_rejected(x))
      points.push_back(std::move(x));
  }
  if (!points.empty()) return points;
  throw InputError(format_text(
      "the model rejects all {} initial points; set start to a point in the support. At the last: {}",
      kMaxStartAttemptCount, reason));
}

double StanModel::compute_log_density(const double* x) const {
  double value = 0;
  const char* message = bridge_->compute_log_density(model_.get(), x, &value);
  return check_log_density(message, value);
}

void StanModel::evaluate_points(const double* points, std::span<double> values) const {
  const double*& x = ModelCallScope::get_current_point();
  for (std::size_t i = 0; i < values.size() && !are_model_calls_cancelled(); ++i)
    values[i] = compute_log_density(x = points + i * element_names_.size());
}

void StanModel::evaluate_gradients(const double* points, std::span<double> values, double* gradients) const {
  const std::size_t element_count = element_names_.size();
  const double*& x = ModelCallScope::get_current_point();
  for (std::size_t i = 0; i < values.size() && !are_model_calls_cancelled(); ++i) {
    const std::span gradient(gradients + i * element_count, element_count);
    double value = 0;
    const char* message =
        bridge_->compute_gradient(model_.get(), x = points + i * element_count, &value, gradient.data());
    value = check_log_density(message, value);
    // Stan also rejects a point whose gradient is not finite.
    if (value == -kInfinity ||
        !std::ranges::all_of(gradient, [](double term) { return std::isfinite(term); })) {
      values[i] = -kInfinity;
    } else {
      values[i] = dropped_constant_ ? value + *dropped_constant_ : compute_log_density(x);
    }
  }
}

std::vector<std::string> StanModel::get_derived_names() const {
  std::vector<std::string> names;
  for (const Output& output : outputs_) {
    if (output.element < 0) names.push_back(output.name);
  }
  return names;
}

void StanModel::evaluate_derived(const double* points, std::size_t point_count, double* derived) const {
  thread_local std::vector<double> values;
  const double*& x = ModelCallScope::get_current_point();
  for (std::size_t i = 0; i < point_count && !are_model_calls_cancelled(); ++i) {
    x = points + i * element_names_.size();
    // The seed is a function of the point, and so is independent of the rank, the thread and the call order.
    const std::string hash =
        compute_hash({reinterpret_cast<const char*>(x), element_names_.size() * sizeof(double)});
    const std::uint64_t point_seed = seed_ ^ std::stoull(hash.substr(0, 16), nullptr, 16);
    values.assign(outputs_.size(), std::nan(""));
    if (const char* message =
            bridge_->compute_outputs(model_.get(), x, JAUNT_STAN_OUTPUT_NAMES, point_seed, values.data()))
      throw RunError(message);
    for (const Output& output : outputs_) {
      if (output.element < 0) *derived++ = values[output.stan_index];
    }
  }
}

std::vector<ConstrainedModel::ReportedParameter> StanModel::list_reported_parameters() const {
  std::vector<ReportedParameter> parameters;
  parameters.reserve(parameter_count_);
  for (const Output& output : outputs_ | std::views::take(parameter_count_))
    parameters.push_back({output.name, output.element < 0 ? std::nullopt : std::optional(output.element)});
  return parameters;
}

std::vector<double> StanModel::constrain_point(std::span<const double> x) const {
  std::vector<double> values(parameter_count_, std::nan("")), parameters(parameter_count_);
  bridge_->compute_outputs(model_.get(), x.data(), JAUNT_STAN_PARAMETER_NAMES, 0, values.data());
  for (std::size_t p = 0; p < parameter_count_; ++p) parameters[p] = values[outputs_[p].stan_index];
  return parameters;
}

}  // namespace jaunt
