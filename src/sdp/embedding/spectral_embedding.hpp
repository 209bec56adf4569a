#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "parallel/communicator.hpp"
#include "sdp/common/solver_types.hpp"
#include "sdp/linalg/row_ordering.hpp"

namespace jaunt {

inline constexpr std::size_t kMaxClusterCount = 4096;

struct EmbeddingOptions {
  std::size_t cluster_count = 2;
  /// Rounded up to a multiple of 16. By default it is derived from `cluster_count`.
  std::optional<std::size_t> dimension{};
  std::optional<double> beta{};  ///< By default, the minimum beta at which X is approximately a projector.
  std::uint64_t seed = 1;
};

struct EmbeddingResult {
  bool is_converged = false;  ///< X reached the requested beta or idempotency error, or the limit that a
                              ///< repeated eigenvalue sets.
  std::size_t vertex_count = 0, edge_count = 0, cluster_count = 0, dimension = 0;
  /// Vertices without edges. They are assigned to empty clusters, or else to cluster 0.
  std::size_t isolated_vertex_count = 0;
  /// Excludes isolated vertices. Each component accounts for one of the k eigenvectors.
  std::size_t component_count = 0;
  double beta = 0, mu = 0;
  double idempotency_error = 1;  ///< Tr X (1 - X) / Tr X, which is 0 for a projector.
  /// `labels` and `cluster_sizes` are empty until the run has finished. Clusters are numbered from 0, in
  /// order of their first vertex.
  std::vector<std::int32_t> labels;
  std::vector<std::int64_t> cluster_sizes;
};

/// Lindsey's fermionic spectral embedding. X = 1 / (1 + exp(beta (L - mu))) with Tr X = k is a smoothed
/// projector onto the k lowest eigenvectors of the normalized Laplacian L. For Gaussian Z, the rows of
/// X^(1/2) Z preserve the distances between the rows of those eigenvectors. For small k, subspace iteration
/// first tries to compute the eigenvectors directly. All member functions except is_finished() and
/// get_progress() are collective.
class SpectralEmbedding {
 public:
  /// Only the root's `graph` is read. Throws InputError if `options` is invalid for it.
  SpectralEmbedding(Graph graph, const EmbeddingOptions& options, const Communicator& communicator);
  ~SpectralEmbedding();

  bool is_finished() const;
  void step();
  SdpProgress get_progress() const;
  EmbeddingResult get_result() const;
  /// Returns `dimension` coordinates per vertex. The run must have finished.
  std::vector<float> gather_coordinates() const;
  /// Loading must precede the first step.
  void serialize(Archive& archive);

 private:
  struct State;
  /// The first call distributes the graph. That is deferred because a checkpoint supplies the row order.
  State& get_state(RowOrderSource order_source = CompactOrder()) const;

  mutable Graph graph_;
  EmbeddingOptions options_;
  Communicator communicator_;
  mutable std::unique_ptr<State> state_;
};

}  // namespace jaunt
