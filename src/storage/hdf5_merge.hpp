#pragma once

#include <set>
#include <string>
#include <vector>

#include "storage/hdf5.hpp"

namespace jaunt::hdf5 {

struct MergeOptions {
  /// Paths, without a leading slash, that are not copied although the destination lacks them.
  std::set<std::string> excluded_paths{};
  /// Whether a copied dataset may be attached to a dimension scale that the destination already has.
  bool may_share_scales = false;
};

/// Copies every group, dataset, link and attribute that the file `source` has and the file `destination`
/// lacks. Returns the paths of those that cannot be copied, such as object references.
std::vector<std::string> merge_missing_objects(const Node& source, const Node& destination,
                                               const MergeOptions& options);

}  // namespace jaunt::hdf5
