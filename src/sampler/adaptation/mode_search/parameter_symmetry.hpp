#pragma once

#include "sampler/adaptation/mode_search/search_space.hpp"

namespace jaunt {

/// Draws maps that leave the prior unchanged. Models that sum over components, or depend on the square of a
/// parameter, have a copy of each mode under such a map.
class ParameterSymmetries {
 public:
  /// `space` must outlive this object.
  explicit ParameterSymmetries(const SearchSpace& space);

  /// Applies one map, which depends only on `random`, to each of the points `y`.
  Eigen::MatrixXd apply_random_map(const Eigen::MatrixXd& y, RandomStream random) const;

  /// Sorts each ordered vector of `y` whose coordinates are its elements. The vectors of the same size that
  /// follow it hold other properties of the same components, so they are permuted with it.
  void sort_components(Eigen::Ref<Eigen::VectorXd> y, bool includes_preceding_vectors) const;

  /// Returns whether coordinates `a` and `b` have the same index in vectors of the same size.
  bool belong_to_same_component(Eigen::Index a, Eigen::Index b) const;

 private:
  /// Ranges of x of one size that have the same prior: the elements of a vector, or whole parameters.
  struct ExchangeableSet {
    std::vector<int> first_elements;
    int element_count = 1;
  };
  /// A vector parameter that has one coordinate for each element.
  struct CoordinateVector {
    int first_coordinate, size;
    bool is_sortable;
  };

  void exchange_components(Eigen::MatrixXd& x, RandomStream& random) const;

  const SearchSpace* space_;
  std::vector<ExchangeableSet> exchangeable_sets_;
  std::vector<CoordinateVector> vectors_;
  std::vector<std::pair<int, int>> component_by_coordinate_;  ///< The vector's size, and the index in it.
};

}  // namespace jaunt
