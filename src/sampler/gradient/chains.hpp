#pragma once

#include <functional>
#include <span>

#include "core/random.hpp"
#include "target/target.hpp"

namespace jaunt {

/// A non-owning view of Markov chains, one per column: bookkeeping rows, the gradient, then a WalkerView.
struct ChainView {
  MatrixView<double> matrix;
  int dimension = 0;

  static constexpr int kBookkeepingRowCount = 7;

  std::size_t get_chain_count() const { return matrix.column_count; }
  ChainView slice_columns(std::size_t first_index, std::size_t chain_count) const {
    return {matrix.slice_columns(first_index, chain_count), dimension};
  }

  /// The rows that an accepted proposal replaces.
  MatrixView<double> get_state() const {
    return matrix.slice_rows(kBookkeepingRowCount, matrix.row_count - kBookkeepingRowCount);
  }
  MatrixView<double> get_gradients() const { return get_state().slice_rows(0, dimension); }
  WalkerView get_walkers() const {
    return {get_state().slice_rows(dimension, get_state().row_count - dimension), dimension};
  }
  MatrixView<double> get_z() const { return get_walkers().get_z(); }
  std::size_t get_mode_index(std::size_t column) const {
    return static_cast<std::size_t>(get_walkers().get_mode_indices()[column]);
  }

  /// The global index, which selects the chain's random numbers.
  double* get_indices() const { return matrix[0]; }
  /// Multiplies the step size of the chain's mode.
  double* get_step_factors() const { return matrix[1]; }
  /// The chain's share of the dispersed starts that reached its mode.
  double* get_start_counts() const { return matrix[2]; }
  /// Of the latest trajectory, before any refinement of its step size.
  double* get_acceptance_probabilities() const { return matrix[3]; }
  /// 1 if the latest trajectory was unstable at the smallest step size.
  double* get_divergence_flags() const { return matrix[4]; }
  /// 1 if the latest jump between modes was accepted.
  double* get_jump_flags() const { return matrix[5]; }
  /// 1 if the latest trajectory left the support, before any refinement of its step size.
  double* get_outside_support_flags() const { return matrix[6]; }

  RandomStream make_random_stream(const RandomKey& key, std::size_t column) const {
    return RandomStream(key, static_cast<std::uint64_t>(get_indices()[column]));
  }
};

/// Owns the matrix of a ChainView.
class Chains {
 public:
  Chains() = default;
  /// Zero-filled chains with the indices 0, 1, ...
  Chains(const ParameterSpace& space, std::size_t chain_count);

  std::size_t get_chain_count() const { return matrix_.get_column_count(); }
  ChainView get_view() const { return {matrix_, dimension_}; }

  /// Replaces the chains with a copy of `source`, which must not alias them, and returns a view of the copy.
  ChainView assign_columns(ChainView source);
  ChainView assign_columns(ChainView source, std::span<const std::size_t> columns);
  void append_columns(ChainView other);
  void reset_indices();

  void serialize(Archive& archive) {
    archive("dimension", dimension_);
    archive("matrix", matrix_);
  }

 private:
  mutable PaddedMatrix<double> matrix_;
  int dimension_ = 0;
};

/// Calls `callback` in parallel on tiles that cover `chains`. It may write the padding of its tile.
void for_each_chain_tile(const EvaluationContext& context, ChainView chains,
                         const std::function<void(ChainView)>& callback);

/// Like for_each_chain_tile(), for chains that are replicated on every rank. The ranks share the calls, and
/// exchange the results. Collective.
void for_each_replicated_chain_tile(const EvaluationContext& context, ChainView chains,
                                    const std::function<void(ChainView)>& callback);

/// Returns the `local` chains of all ranks, in rank order. Collective.
Chains all_gather_chains(const EvaluationContext& context, ChainView local);

/// Fills `normals` with one standard normal vector for each chain.
void draw_chain_normals(const RandomKey& key, ChainView chains, PaddedMatrix<float>& normals);

/// For each c in `accepted`, replaces the state of chain columns[c] with that of proposal c.
void accept_proposals(ChainView proposals, std::span<const std::size_t> accepted,
                      std::span<const std::size_t> columns, ChainView chains);

/// Returns the columns of the chains in mode `mode_index`.
std::vector<std::size_t> find_mode_columns(ChainView chains, std::size_t mode_index);

}  // namespace jaunt
