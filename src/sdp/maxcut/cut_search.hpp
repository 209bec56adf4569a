#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sdp/maxcut/search_budget.hpp"
#include "sdp/maxcut/search_island.hpp"

namespace jaunt {

/// Rounds a relaxation to a cut, and improves the cut. The default rounding is the first cycles of island 0.
/// The search then spends a SearchBudget on further cycles. A small graph is copied to every rank, and has a
/// growing number of islands, which are spread over the ranks and threads and merged into island 0. A large
/// graph has one island, whose rows are distributed. All member functions except the accessors are
/// collective.
class CutSearch {
 public:
  CutSearch(const DistributedSparseMatrix& a, const RandomKey& key, const SearchBudget& budget)
      : a_(a), key_(key), budget_(budget) {}

  /// Starts from the signs of the kLanes columns of `projections`.
  void start_rounding(RowMajorMatrix<float> projections);
  void reset_progress() { islands_.clear(); }
  bool is_started() const { return !islands_.empty(); }
  bool is_rounding_finished() const { return is_started() && remaining_rounding_batch_count_ == 0; }
  bool is_finished() const;
  void step();

  double get_hyperplane_cut_weight() const { return hyperplane_cut_weight_; }
  double get_cut_weight() const { return cut_weight_; }
  /// The SearchBudget::sweeps that reproduces the current cut.
  std::int64_t get_search_sweep_count() const;
  /// Returns 0 or 1 for each of the `vertex_count` vertices on the root, and an empty vector elsewhere.
  std::vector<std::uint8_t> get_vertex_sides(std::size_t vertex_count) const;

  void serialize(Archive& archive);

 private:
  bool is_distributed() const;
  int get_owner_rank(std::size_t island_index) const {
    return static_cast<int>(island_index) % a_.get_communicator().get_rank_count();
  }
  void initialize_schedule();
  void resize_islands(std::size_t island_count);
  SearchContext prepare_context();
  std::int64_t run_islands(std::int64_t max_batch_count);

  const DistributedSparseMatrix& a_;
  RandomKey key_;
  SearchBudget budget_;
  SpinScale scale_;
  CutSearchSchedule schedule_{0, false};
  std::optional<CsrMatrix> gathered_matrix_;  // Not needed with one rank.
  bool is_matrix_replicated_ = false;
  std::optional<SpinSystem> system_;
  std::vector<SearchIsland> islands_;
  double hyperplane_cut_weight_ = 0, cut_weight_ = 0, search_seconds_ = 0;
  double cooling_factor_ = 0;  // See SearchContext; 0 until the first step.
  std::int64_t remaining_rounding_batch_count_ = 0;
  std::int64_t search_sweep_count_ = 0, previous_search_sweep_count_ = 0;  // After and before the last step.
};

}  // namespace jaunt
