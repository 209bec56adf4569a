#include <malloc.h>

#include <cstdio>
#include <new>

#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "core/format.hpp"
#include "driver/stop_monitor.hpp"
#include "jaunt/error.hpp"
#include "parallel/launch.hpp"

namespace jaunt {
namespace {

// If every rank failed, the root prints `message`. Otherwise this rank prints it and aborts the job, because
// the other ranks may be blocked in a collective call.
ExitStatus report_failure(const Console& console, const FailureConsensus& consensus, const char* message,
                          ExitStatus status) {
  if (consensus.have_all_ranks_failed()) {
    console.log_message(format_text("error: {}", message));
    return status;
  }
  std::fprintf(stderr, "jaunt: error on rank %d: %s\n", console.get_communicator().get_rank(), message);
  console.get_communicator().abort_job(status);
}

// By default malloc returns large blocks to the operating system, so each warm-up round would page-fault on
// them again.
void raise_malloc_thresholds() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

ExitStatus run_program_main(int argument_count, char** arguments) {
  reexec_with_short_spin_wait(arguments);
  raise_malloc_thresholds();
  if (is_srun_without_mpi())
    std::fputs("jaunt: warning: if MPI fails to start, use srun --mpi=pmix\n", stderr);
  const MpiSession session;
  const Communicator world = Communicator::get_world();
  const Console console(world);
  const FailureConsensus consensus(world);
  const StopMonitor stop_monitor(world);
  try {
    const Command command = parse_arguments(argument_count, arguments);
    for (const std::string& warning : check_launch(world)) console.log_message("warning: " + warning);
    world.select_common_instruction_set();
    return command(console);
  } catch (const InputError& error) {
    return report_failure(console, consensus, error.what(), kExitInputError);
  } catch (const std::bad_alloc&) {
    return report_failure(console, consensus, "out of memory; use more nodes, or a smaller problem",
                          kExitFailure);
  } catch (const std::exception& error) {
    return report_failure(console, consensus, error.what(), kExitFailure);
  }
}

}  // namespace
}  // namespace jaunt

int main(int argument_count, char** arguments) { return jaunt::run_program_main(argument_count, arguments); }
