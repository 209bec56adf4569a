#include "parallel/launch.hpp"

#include <omp.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <set>
#include <thread>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/profiler.hpp"
#include "jaunt/error.hpp"
#include "parallel/mpi.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

// The variables in which Open MPI's mpirun, MPICH's and Intel's mpiexec, MVAPICH and srun report the process
// count.
constexpr const char* kWorldSizeVariables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                               "SLURM_STEP_NUM_TASKS"};

long read_environment_integer(const char* variable_name) {
  const char* value = std::getenv(variable_name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : -1;
}

bool has_mpi_launcher() {
  return std::max({read_environment_integer("OMPI_COMM_WORLD_RANK"), read_environment_integer("PMIX_RANK"),
                   read_environment_integer("PMI_RANK")}) >= 0;
}

void reject_incompatible_launcher(const Communicator& world) {
  if (world.get_rank_count() > 1) return;
  for (const char* variable_name : kWorldSizeVariables) {
    const long value = read_environment_integer(variable_name);
    if (value < 0) continue;
    // The first variable that is set belongs to the innermost launcher: mpirun may itself use srun.
    if (value <= 1) return;
    throw InputError(
        format_text("the launcher started {} processes ({}), but each is rank 0 of 1: the launcher belongs "
                    "to a different MPI implementation than "
                    "jaunt was built with. Use the matching mpirun, or srun --mpi=pmix",
                    value, variable_name));
  }
}

Communicator duplicate_communicator(const Communicator& communicator) {
  MPI_Comm duplicate_handle = MPI_COMM_NULL;
  check_mpi_status(MPI_Comm_dup(get_native_handle(communicator), &duplicate_handle));
  return Communicator(MPI_Comm_c2f(duplicate_handle));
}

/// A barrier that sleeps instead of spinning. Returns false after `timeout_seconds`.
bool wait_at_sleeping_barrier(const Communicator& communicator, double timeout_seconds) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi_status(MPI_Ibarrier(get_native_handle(communicator), &request));
  const double start_time = read_clock_seconds();
  while (true) {
    int is_complete = 0;
    check_mpi_status(MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE));
    const double elapsed_seconds = read_clock_seconds() - start_time;
    if (is_complete != 0 || elapsed_seconds >= timeout_seconds) return is_complete != 0;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(elapsed_seconds / 20, 1e-4, 0.02)));
  }
}

bool is_singleton_process() {
  return !has_mpi_launcher() && read_environment_integer("SLURM_STEP_NUM_TASKS") <= 1;
}

/// Disables the MPI daemon and network and hardware discovery, which take almost 0.5 s. Does not override
/// variables that the user has set.
void configure_singleton_startup() {
  unsetenv("SLURM_STEP_ID");  // Otherwise Open MPI fails under a single-task srun without --mpi.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_orte_create_session_dirs", "0",
         0);  // Singleton processes would race for the same session directory.
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
  setenv("HWLOC_COMPONENTS", "no_os,stop", 0);
  setenv("HWLOC_PLUGINS_PATH", "", 0);
}

std::set<std::string> list_environment_variables() {
  std::set<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    names.emplace(text.substr(0, text.find('=')));
  }
  return names;
}

/// Sums `values` in place over the ranks of `communicator` on this rank's node.
void sum_over_node(const Communicator& communicator, std::span<std::int64_t> values) {
  MPI_Comm node_communicator = MPI_COMM_NULL;
  check_mpi_status(MPI_Comm_split_type(get_native_handle(communicator), MPI_COMM_TYPE_SHARED, 0,
                                       MPI_INFO_NULL, &node_communicator));
  Communicator(MPI_Comm_c2f(node_communicator)).all_reduce_sum(values);
  check_mpi_status(MPI_Comm_free(&node_communicator));
}

/// Returns, for each CPU of the node, 1 if this rank's threads may run on it and 0 otherwise.
std::vector<std::int64_t> read_affinity_mask() {
  constexpr int kMaxCpuCount = 8192;  // Linux's largest NR_CPUS.
  std::array<cpu_set_t, kMaxCpuCount / CPU_SETSIZE> cpu_sets{};
  sched_getaffinity(0, sizeof cpu_sets, cpu_sets.data());
  std::vector<std::int64_t> mask(kMaxCpuCount);
  for (int cpu = 0; cpu < kMaxCpuCount; ++cpu) mask[cpu] = CPU_ISSET_S(cpu, sizeof cpu_sets, cpu_sets.data());
  // With OMP_PROC_BIND or OMP_PLACES, OpenMP has already bound this thread to the first of its places.
  for (int place_index = 0; place_index < omp_get_num_places(); ++place_index) {
    std::vector<int> cpus(omp_get_place_num_procs(place_index));
    omp_get_place_proc_ids(place_index, cpus.data());
    for (const int cpu : cpus) mask.at(cpu) = 1;
  }
  return mask;
}

/// Returns this rank's number of cores, with each core divided equally among the ranks that may run on it.
double compute_cores_per_rank(const Communicator& communicator) {
  const std::vector<std::int64_t> mask = read_affinity_mask();
  std::vector<std::int64_t> rank_counts = mask;
  sum_over_node(communicator, rank_counts);
  double cores_per_rank = 1e-9;  // Keeps a whole number from being rounded down.
  for (std::size_t cpu = 0; cpu < mask.size(); ++cpu) {
    if (mask[cpu] != 0) cores_per_rank += 1 / static_cast<double>(rank_counts[cpu]);
  }
  return cores_per_rank;
}

}  // namespace

MpiSession::MpiSession() {
  int is_initialized = 0;
  check_mpi_status(MPI_Initialized(&is_initialized));
  if (is_initialized != 0) return;
  const std::set<std::string> initial_variables = list_environment_variables();
  const bool is_singleton = is_singleton_process();
  if (is_singleton) configure_singleton_startup();
  int provided_thread_level = 0;
  // StopMonitor's thread relays signals between ranks.
  check_mpi_status(MPI_Init_thread(nullptr, nullptr, is_singleton ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE,
                                   &provided_thread_level));
  owns_mpi_ = true;
  for (const std::string& name : list_environment_variables()) {
    if (is_singleton && !initial_variables.contains(name)) unsetenv(name.c_str());
  }
}

MpiSession::~MpiSession() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  if (owns_mpi_ && is_finalized == 0) MPI_Finalize();
}

void reexec_with_short_spin_wait(char** arguments) {
  for (const char* variable_name : {"OMP_NUM_THREADS", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT"}) {
    if (std::getenv(variable_name) != nullptr) return;
  }
  if (!is_singleton_process()) return;
  setenv("GOMP_SPINCOUNT", "1000", 0);
  execv(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), arguments);  // NOLINT(performance-no-int-to-ptr)
}

bool is_srun_without_mpi() {
  return read_environment_integer("SLURM_STEP_NUM_TASKS") > 1 &&
         read_environment_integer("SLURM_PROCID") == 0 && !has_mpi_launcher();
}

std::vector<std::string> check_launch(const Communicator& world) {
  reject_incompatible_launcher(world);
  const int bound_core_count = omp_get_num_procs();
  const double cores_per_rank = compute_cores_per_rank(world);
  // By default OpenMP starts one thread per available core in every rank, which oversubscribes the node.
  if (std::getenv("OMP_NUM_THREADS") == nullptr)
    set_thread_count(std::clamp(static_cast<int>(cores_per_rank), 1, bound_core_count));
  const int thread_count = get_thread_count();
  std::string warning;
  if (thread_count > bound_core_count && bound_core_count < sysconf(_SC_NPROCESSORS_ONLN)) {
    warning = format_text(
        "rank {}'s {} threads are bound to {}. Use mpirun --bind-to none or --map-by slot:PE={}, or srun "
        "--cpus-per-task={}\n",
        world.get_rank(), thread_count,
        bound_core_count == 1 ? "one core" : format_text("{} cores", bound_core_count), thread_count,
        thread_count);
  } else if (thread_count > 1 && thread_count > cores_per_rank) {
    warning = format_text(
        "rank {}'s {} threads oversubscribe its {:.3g} of the node's cores. Reduce OMP_NUM_THREADS\n",
        world.get_rank(), thread_count, cores_per_rank);
  }
  const std::string all_warnings = world.all_gather(warning);
  if (all_warnings.empty()) return {};
  return {all_warnings.substr(0, all_warnings.find('\n'))};
}

int count_node_local_ranks(const Communicator& communicator) {
  std::int64_t rank_count = 1;
  sum_over_node(communicator, std::span(&rank_count, 1));
  return static_cast<int>(rank_count);
}

DuplicatedCommunicator::DuplicatedCommunicator(const Communicator& communicator)
    : Communicator(duplicate_communicator(communicator)) {}

DuplicatedCommunicator::~DuplicatedCommunicator() {
  MPI_Comm duplicate_handle = get_native_handle(*this);
  MPI_Comm_free(&duplicate_handle);
}

FailureConsensus::FailureConsensus(const Communicator& communicator) : communicator_(communicator) {}

bool FailureConsensus::have_all_ranks_failed() const {
  return wait_at_sleeping_barrier(communicator_,
                                  1 + 3.0 * communicator_.get_rank() / communicator_.get_rank_count());
}

void run_on_first_ranks(const Communicator& communicator, int rank_count,
                        const std::function<void(const Communicator&)>& callback) {
  MPI_Comm subcommunicator = MPI_COMM_NULL;
  check_mpi_status(MPI_Comm_split(get_native_handle(communicator),
                                  communicator.get_rank() < rank_count ? 0 : MPI_UNDEFINED, 0,
                                  &subcommunicator));
  if (subcommunicator != MPI_COMM_NULL) {
    callback(Communicator(MPI_Comm_c2f(subcommunicator)));
    check_mpi_status(MPI_Comm_free(&subcommunicator));
  }
  wait_at_sleeping_barrier(communicator, kInfinity);
}

}  // namespace jaunt
