#pragma once

#include <optional>
#include <string>

namespace jaunt {

/// One `[[parameter]]` table of a run file.
struct Parameter {
  std::string name;
  std::string prior;              ///< For example "normal(0, 1)". Empty if `fixed` is set.
  std::optional<int> size{};      ///< Vector length; the elements are name[0], name[1], ...
  std::optional<double> fixed{};  ///< A constant value. The parameter keeps its index in x.
  std::optional<double> lower{};
  std::optional<double> upper{};
  bool ordered = false;  ///< Constrain the elements to be strictly increasing.
};

}  // namespace jaunt
