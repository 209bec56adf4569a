#pragma once

#include "parallel/partition.hpp"
#include "proposal/gaussian/gaussian_mixture.hpp"
#include "proposal/kde/distributed_box_index.hpp"

namespace jaunt {

/// The box kernel density estimate behind `kernel = "pairwise"`. The proposal density g is the mean of one
/// kernel per complementary walker. Each kernel is uniform on a cube centered on its walker, in the whitened
/// coordinates of that walker's mixture component, and is sized to contain a few dozen walkers. Its density
/// is an integer multiple of a common unit, so kernel sums are exact and independent of the summation order
/// and rank count.
///
/// Each rank stores the kernels of its local walkers for drawing, and those of one compact region for
/// evaluating g. All functions except the accessors are collective.
class BoxKde {
 public:
  /// `components` is a Gaussian mixture that approximates the density of the complementary walkers.
  BoxKde(const Communicator& communicator, std::vector<GaussianComponent> components);

  /// Builds the kernels from `centers`, this rank's complementary walkers. They depend only on the walkers
  /// and the components.
  void build_kernels(const Partition& partition, MatrixView<const double> centers);

  /// Draws from g. Column i of `z` uses the random numbers of index first_index + i.
  void draw_points(const RandomKey& key, std::uint64_t first_index, MatrixView<double> z) const;

  /// Writes log g at this rank's points `z`. It is -infinity outside the support of all kernels.
  void compute_log_density(MatrixView<const double> z, double* log_proposal_density) const;

  struct BoxKernel {
    const Gaussian& gaussian;
    std::span<const double> bounds;  ///< The lower and upper bound on each whitened axis.
  };
  /// Returns the kernel with the local index `center_index`.
  BoxKernel get_kernel(std::size_t center_index) const {
    return decode_kernel(&records_[center_index * get_record_size()]);
  }

 private:
  int get_dimension() const { return components_.front().gaussian.get_dimension(); }
  std::size_t get_record_size() const { return DistributedBoxIndex::get_record_size(get_dimension()); }
  BoxKernel decode_kernel(const double* record) const;

  void assign_components(MatrixView<const double> centers);
  void set_bandwidths(double neighbor_count);
  void index_kernels();
  double estimate_mean_neighbor_count(MatrixView<const double> centers) const;

  Communicator communicator_;
  std::vector<GaussianComponent> components_;
  Partition partition_;
  PaddedMatrix<double> whitened_centers_;
  std::vector<double> log_densities_;  ///< The mixture's log density at each kernel center.
  std::vector<int> labels_;
  std::vector<double> records_;
  DistributedBoxIndex index_;
  double log_density_unit_ = 0;
};

}  // namespace jaunt
