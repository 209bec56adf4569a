#pragma once

namespace jaunt {

/// An estimate and its standard error.
struct ValueWithError {
  double value = 0, error = 0;
};

}  // namespace jaunt
