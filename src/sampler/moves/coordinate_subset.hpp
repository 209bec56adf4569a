#pragma once

#include "model/transforms/parameter_space.hpp"
#include "proposal/mixture/mixture_proposal.hpp"

namespace jaunt {

/// Returns the sampler-space coordinate indices of the parameters or elements in `names`, in increasing
/// order. An empty `names` selects all coordinates. Throws InputError for an invalid name.
std::vector<int> resolve_coordinate_indices(const ParameterSpace& space,
                                            const std::vector<std::string>& names);

/// The teleported coordinates, and the mixture proposal marginalized to them.
struct CoordinateSubset {
  CoordinateSubset(const ParameterSpace& space, const MixtureProposal& mixture,
                   const std::vector<std::string>& names = {});

  std::vector<int> coordinates;
  MixtureProposal marginal_proposal;
  bool is_full_space;

  int size() const { return static_cast<int>(coordinates.size()); }
  /// Copy the subset's rows from `z` to `subset_points` (gather), or from `subset_points` to `z` (scatter).
  void gather_rows(MatrixView<const double> z, MatrixView<double> subset_points) const;
  void scatter_rows(MatrixView<const double> subset_points, MatrixView<double> z) const;
};

}  // namespace jaunt
