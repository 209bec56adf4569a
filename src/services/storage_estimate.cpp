#include "services/storage_estimate.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "parallel/launch.hpp"
#include "storage/file_descriptor.hpp"
#include "target/walker_view.hpp"

namespace jaunt {
namespace {

std::string format_gigabytes(double byte_count) { return format_text("{:.3g} GB", byte_count / 1e9); }

/// Returns the number after `key` in the /proc or /sys file at `path`, or the first number if `key` is empty.
/// Returns infinity if there is no such number.
double read_system_value(const char* path, const std::string& key = "") {
  std::ifstream file(path);
  std::string token;
  while (!key.empty() && file >> token && token != key) {
  }
  return file >> token ? parse_number(token).value_or(kInfinity) : kInfinity;
}

double read_slurm_limit(const char* variable_name) {
  const char* text = std::getenv(variable_name);
  const double value = text != nullptr ? parse_number(text).value_or(0) : 0;
  return value > 0 ? value : kInfinity;
}

double read_available_memory_bytes() {
  return std::min({0x1p10 * read_system_value("/proc/meminfo", "MemAvailable:"),
                   read_system_value("/sys/fs/cgroup/memory.max"),
                   0x1p20 * read_slurm_limit("SLURM_MEM_PER_NODE"),
                   0x1p20 * read_slurm_limit("SLURM_MEM_PER_CPU") * read_slurm_limit("SLURM_CPUS_ON_NODE")});
}

}  // namespace

StorageEstimate::StorageEstimate(const Model& model, const ResolvedSettings& resolved_settings,
                                 double sweep_count) {
  const ParameterSpace& space = model.space;
  const auto walker_count = static_cast<double>(resolved_settings.walker_count);
  const double draw_count = std::min(static_cast<double>(resolved_settings.stored_draw_count),
                                     walker_count * std::max(sweep_count, 1.0));
  const double buffered_draw_count = resolved_settings.stored_draw_count >= 2 * resolved_settings.walker_count
                                         ? draw_count
                                         : 0;  // Otherwise the current walker positions are the draws.
  const std::size_t free_count = space.get_free_elements().size(),
                    quantity_count = free_count + model.likelihood->get_derived_names().size();
  checkpoint_bytes =
      sizeof(double) *
      (walker_count * static_cast<double>(WalkerView::kScalarRowCount + space.get_dimension() + free_count) +
       buffered_draw_count * static_cast<double>(free_count + 2));
  result_bytes = sizeof(double) * draw_count * static_cast<double>(quantity_count + 3);
}

void require_memory(double required_bytes, const Communicator& communicator) {
  const double node_required_bytes =
      required_bytes * count_node_local_ranks(communicator) / communicator.get_rank_count();
  communicator.run_and_propagate_errors([&] {
    const double available_bytes = read_available_memory_bytes();
    if (node_required_bytes <= available_bytes) return;
    throw InputError(format_text(
        "the run requires at least {} of memory on a node that has {} available. Use more nodes or "
        "memory, or fewer walkers or stored_draws",
        format_gigabytes(node_required_bytes), format_gigabytes(available_bytes)));
  });
}

void check_disk_space(double required_bytes, const std::filesystem::path& output_path,
                      const ProgressObserver& observer, const Communicator& communicator) {
  if (output_path.empty() || !communicator.is_root() || !observer.log_message) return;
  std::error_code error;
  const auto available_bytes =
      static_cast<double>(std::filesystem::space(get_parent_directory(output_path), error).available);
  if (error || required_bytes <= available_bytes) return;
  observer.log_message(
      format_text("warning: the run may need {} of disk space for {}, but only {} is available",
                  format_gigabytes(required_bytes), output_path.string(), format_gigabytes(available_bytes)));
}

// Not getrusage(), whose ru_maxrss is inherited from the parent process.
double read_peak_memory_bytes() { return 0x1p10 * read_system_value("/proc/self/status", "VmHWM:"); }

}  // namespace jaunt
