#pragma once

#include "optimize/bfgs.hpp"
#include "sampler/adaptation/mode_search/optimum_fit.hpp"
#include "sampler/adaptation/mode_search/search_schedule.hpp"
#include "sampler/adaptation/mode_set.hpp"

namespace jaunt {

/// The optimizer runs in progress, and the Laplace fits of the optima that they found. Each advances by one
/// request in every batch.
class RestartPool {
 public:
  /// Where a restart's initial point came from.
  struct Origin {
    StartFamily family = StartFamily::prior;
    int parent = kNoOptimum;
    Eigen::VectorXd direction{};  ///< For a valley start, the unit gradient there.
  };

  /// The modes that other stages fitted, and the index of each in the catalog.
  struct FittedModes {
    const ModeSet& mode_set;
    std::span<const int> optimum_indices;
  };

  /// The arguments must outlive this object. It adds optima and hits to `catalog`, and reports them to
  /// `schedule`.
  RestartPool(const SearchSpace& space, bool has_gradient, OptimumCatalog& catalog, SearchSchedule& schedule)
      : space_(space), has_gradient_(has_gradient), catalog_(catalog), schedule_(schedule) {}

  void add_restart(Origin origin, OptimizerStart start);
  /// Discards the restarts from all but given points.
  void cancel_scheduled_restarts();
  void cancel_all_restarts() { restarts_.clear(); }

  std::size_t get_task_count() const { return restarts_.size() + fits_.size(); }
  std::int64_t get_ended_restart_count() const { return ended_restart_count_; }
  bool is_being_fitted(int index) const {
    return std::ranges::contains(fits_, index, &PendingFit::optimum_index);
  }
  void append_requests(std::vector<PointRequest*>& requests);
  /// Resumes every task with the results of its request, and ends those that have reached a mode.
  void resume_tasks(const FittedModes& fitted_modes);

  /// Counts a hit on the optimum `index`.
  void record_hit(const Origin& origin, int index);
  /// Returns the directions of recent valley starts that led to a confirmed mode, one per column.
  const Eigen::MatrixXd& get_explained_directions() const { return explained_directions_; }

  void serialize(Archive& archive);

 private:
  struct Restart {
    Origin origin;
    ResumableTask<OptimizerStart, OptimizerState, maximize_function> task;
    std::int64_t launch_evaluation_count = 0;
    int checked_iteration_count = 0, consecutive_match_count = 0;
    double previous_max_log_mass = -kInfinity;  ///< At the last measurement of its progress.
    bool has_ended = false;

    void serialize(Archive& archive);
  };
  struct PendingFit {
    StartFamily family = StartFamily::prior;
    int optimum_index = kNoOptimum, neighbor_index = kNoOptimum;
    ResumableTask<OptimumFitStart, OptimumFit, fit_optimum> task;

    void serialize(Archive& archive);
  };

  static bool can_end_in_fit(const Restart& restart, const Optimum& fit);
  std::optional<int> recognize_basin(Restart& restart) const;
  bool is_progress_too_slow(Restart& restart) const;
  void add_optimum(const Restart& restart);
  void finish_fit(const PendingFit& fit);

  const SearchSpace& space_;
  bool has_gradient_;
  OptimumCatalog& catalog_;
  SearchSchedule& schedule_;
  std::vector<Restart> restarts_;
  std::vector<PendingFit> fits_;
  std::int64_t ended_restart_count_ = 0;
  Eigen::MatrixXd explained_directions_;
};

}  // namespace jaunt
