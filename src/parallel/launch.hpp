#pragma once

#include <functional>
#include <string>
#include <vector>

#include "parallel/communicator.hpp"

namespace jaunt {

/// Initializes MPI unless the caller has, and finalizes it only if it initialized it. Without a launcher it
/// leaves no new environment variables, since they would break any MPI program that a model or the host
/// process starts later.
class MpiSession {
 public:
  MpiSession();
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

 private:
  bool owns_mpi_ = false;
};

/// Call at the start of main. A process without cores assigned by a launcher or OMP_NUM_THREADS may share
/// them with other processes, and then spin-waiting threads make it several times slower. OpenMP reads its
/// settings before main, so this re-executes the program with a low GOMP_SPINCOUNT.
void reexec_with_short_spin_wait(char** arguments);

/// Returns true in task 0 of a multi-task srun step without --mpi, where MPI initialization may abort.
bool is_srun_without_mpi();

/// Throws InputError if a launcher started several processes but `world` has one rank. If OMP_NUM_THREADS is
/// unset, divides the cores in the affinity masks of a node's ranks among them. Returns the warning of the
/// lowest rank that has too few cores for its threads, if any. Collective.
std::vector<std::string> check_launch(const Communicator& world);

/// Returns the number of ranks of `communicator` on this rank's node. Collective.
int count_node_local_ranks(const Communicator& communicator);

/// Owns an MPI_Comm_dup duplicate, whose messages never match those of the original communicator. Collective.
class DuplicatedCommunicator : public Communicator {
 public:
  explicit DuplicatedCommunicator(const Communicator& communicator);
  ~DuplicatedCommunicator();
  DuplicatedCommunicator(const DuplicatedCommunicator&) = delete;
  DuplicatedCommunicator& operator=(const DuplicatedCommunicator&) = delete;
};

/// Runs `callback` on the first `rank_count` ranks while the other ranks sleep. Collective.
void run_on_first_ranks(const Communicator& communicator, int rank_count,
                        const std::function<void(const Communicator&)>& callback);

/// Lets failing ranks determine whether all ranks have failed, while other ranks may be blocked in any MPI
/// call.
class FailureConsensus {
 public:
  explicit FailureConsensus(const Communicator& communicator);  ///< Collective.

  /// Returns true if every rank calls this within about one second. Otherwise lower ranks time out first, and
  /// the job must be aborted.
  bool have_all_ranks_failed() const;

 private:
  DuplicatedCommunicator communicator_;
};

}  // namespace jaunt
