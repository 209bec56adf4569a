// Implements bridge_abi.h, after bridge_prelude-inl.hpp. stanc translates the program twice. The optimized
// translation supplies only gradients, which jaunt checks against the values of the reference translation.
// JAUNT_DROP_CONSTANTS is true if the gradient may omit the constant terms of the log density.
#include <bridge_abi.h>

// USING_R omits the factory function, which requires the original base class, as `final` does.
#define USING_R
#define final
#define stan_model ReferenceModel
#include <reference_model.hpp>
#undef stan_model
#define stan_model OptimizedModel
#include <optimized_model.hpp>
#undef stan_model
#undef final

std::shared_ptr<stan::io::var_context> read_json_data(const char* text);

namespace {

/// SplitMix64. Each draw's generated quantities have their own seed, and Stan's generator is slow to seed.
struct GeneratedQuantityEngine {
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() {
    result_type bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  result_type state;
};

std::vector<std::string> list_element_names(const ReferenceModel& model, jaunt_stan_name_list list) {
  std::vector<std::string> names;
  if (list == JAUNT_STAN_UNCONSTRAINED_NAMES) {
    model.unconstrained_param_names(names, false, false);
  } else {
    model.constrained_param_names(names, list == JAUNT_STAN_OUTPUT_NAMES, list == JAUNT_STAN_OUTPUT_NAMES);
  }
  return names;
}

struct OpenModel {
  OpenModel(stan::io::var_context& data, std::uint64_t seed)
      : model(data, static_cast<unsigned>(seed), &std::cerr),
        optimized_model(data, static_cast<unsigned>(seed), nullptr) {}

  Eigen::Map<const Eigen::VectorXd> map_point(const double* x) const {
    return {x, static_cast<Eigen::Index>(model.num_params_r())};
  }

  // On several threads, the order of the terms of reduce_sum would vary.
  tbb::global_control thread_limit{tbb::global_control::max_allowed_parallelism, 1};
  ReferenceModel model;
  OptimizedModel optimized_model;
  Eigen::Index parameter_count = list_element_names(model, JAUNT_STAN_PARAMETER_NAMES).size();
};

const OpenModel& get_open_model(const void* handle) { return *static_cast<const OpenModel*>(handle); }

const char* store_text(std::string text) {
  thread_local std::string stored_text;
  return (stored_text = std::move(text)).c_str();
}

/// Calls `callback` with an empty autodiff tape, which Stan's solvers also use without a gradient. Returns
/// the message of its exception, or null.
template <class Callback>
const char* call_stan(const Callback& callback, double* value = nullptr) {
  thread_local const stan::math::ChainableStack tape;
  const char* message = nullptr;
  try {
    callback();
  } catch (const std::exception& error) {
    message = store_text(error.what());
    if (value != nullptr)
      *value = dynamic_cast<const std::domain_error*>(&error) != nullptr ? -INFINITY : NAN;
  }
  while (!stan::math::empty_nested()) stan::math::recover_memory_nested();
  stan::math::recover_memory();
  return message;
}

const char* open_model(const char* json_data, std::uint64_t seed, void** handle) {
  return call_stan([&] { *handle = new OpenModel(*read_json_data(json_data), seed); });
}

void close_model(void* handle) { delete static_cast<OpenModel*>(handle); }

const char* list_names(const void* handle, jaunt_stan_name_list list) {
  std::string text;
  for (const std::string& name : list_element_names(get_open_model(handle).model, list)) text += name + '\n';
  return store_text(std::move(text));
}

const char* compute_log_density(const void* handle, const double* x, double* value) {
  return call_stan(
      [&] {
        // A copy has the same alignment for every point, on which Eigen's rounding depends.
        Eigen::VectorXd point = get_open_model(handle).map_point(x);
        *value = get_open_model(handle).model.log_prob<false, true>(point, nullptr);
      },
      value);
}

const char* compute_gradient(const void* handle, const double* x, double* value, double* gradient) {
  return call_stan(
      [&] {
        Eigen::Matrix<stan::math::var, Eigen::Dynamic, 1> point = get_open_model(handle).map_point(x);
        stan::math::var log_density =
            get_open_model(handle).optimized_model.log_prob<JAUNT_DROP_CONSTANTS, true>(point, nullptr);
        log_density.grad();
        *value = log_density.val();
        for (Eigen::Index i = 0; i < point.size(); ++i) gradient[i] = point.coeff(i).adj();
      },
      value);
}

const char* compute_outputs(const void* handle, const double* x, jaunt_stan_name_list list,
                            std::uint64_t seed, double* outputs) {
  Eigen::VectorXd point = get_open_model(handle).map_point(x), values;
  GeneratedQuantityEngine engine{seed};
  const bool includes_all = list == JAUNT_STAN_OUTPUT_NAMES;
  double status = 0;
  const char* message = call_stan(
      [&] { get_open_model(handle).model.write_array(engine, point, values, includes_all, includes_all); },
      &status);
  std::copy_n(values.data(), values.size(), outputs);
  return std::isnan(status) ? message : nullptr;
}

const char* unconstrain_parameters(const void* handle, const double* parameters, double* x) {
  return call_stan([&] {
    Eigen::VectorXd point;
    get_open_model(handle).model.unconstrain_array(
        Eigen::Map<const Eigen::VectorXd>(parameters, get_open_model(handle).parameter_count), point);
    std::copy_n(point.data(), point.size(), x);
  });
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const jaunt_stan_bridge jaunt_stan_functions = {
    open_model,      close_model,           list_names, compute_log_density, compute_gradient,
    compute_outputs, unconstrain_parameters};
