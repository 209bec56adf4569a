#pragma once

#include "config/run_file.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Creates the likelihood with the model's back end, and checks its thread
/// safety, its gradient and that it is the same on all ranks. Collective; an error on any rank is thrown on
/// all ranks. Completes `run_file` if the back end defines its parameters only now.
Model open_model(RunFile& run_file, const Communicator& communicator);

}  // namespace jaunt
