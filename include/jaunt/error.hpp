#pragma once

#include <stdexcept>

namespace jaunt {

/// Invalid user input. No file was modified. The program exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A run-time failure in the model, file I/O or MPI communication. The program exits with status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace jaunt
