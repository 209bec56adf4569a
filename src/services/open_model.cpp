#include "services/open_model.hpp"
#include "config/run_file.hpp"
#include "core/cancellation.hpp"
#include "jaunt/error.hpp"
#include "model/model_checks.hpp"
#include "parallel/threads.hpp"
#include "services/reference_evaluations.hpp"

namespace jaunt {

Model open_model(RunFile& run_file, const Communicator& communicator) {
  const ModelBackend& backend = *run_file.model.backend;
  backend.define_parameters(run_file.parameters, run_file.settings, communicator);
  std::optional<Model> model;
  communicator.run_and_propagate_errors([&] {
    model.emplace(ParameterSpace(run_file.parameters, run_file.settings.start), nullptr, run_file.on_error);
  });
  model->likelihood = backend.create_likelihood(run_file.model, model->space, communicator);
  if (backend.runs_user_code()) check_rank_consistency(*model, run_file.settings.start, communicator);
  communicator.run_and_propagate_errors([&] {
    if (!communicator.is_root() || !backend.runs_user_code()) return;
    try {
      if (get_thread_count() > 1) {
        check_thread_safety(
            *model, run_file.settings.start,
            [](std::size_t task_count, const auto& callback) { parallel_for(task_count, callback); });
      }
      check_gradient(*model, run_file.settings.start);
    } catch (const InputError&) {
      // A stop signal skipped some evaluations. The run stops without a step, and a resume repeats the
      // checks.
      if (!are_model_calls_cancelled()) throw;
    }
  });
  return *model;
}

}  // namespace jaunt
