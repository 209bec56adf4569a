#include "driver/checkpoint_manager.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "storage/output_path.hpp"

namespace jaunt {
namespace {

constexpr double kMinCheckpointSeconds = 60;
constexpr double kMaxCheckpointTimeFraction = 0.01;

void verify_fingerprints(Fingerprints stored, Fingerprints current,
                         const std::filesystem::path& output_path) {
  if (stored == current) return;
  for (const auto& entry : stored) current.try_emplace(entry.first, "not set");
  std::string changes;
  for (const auto& [name, value] : current) {
    const std::string& stored_value = stored.try_emplace(name, "not set").first->second;
    if (stored_value != value)
      changes += format_text("\n  {} changed from {} to {}", name, stored_value, value);
  }
  throw InputError(
      format_text("cannot resume {}:{}\nRevert the change, or use --fresh to back up the existing run and "
                  "start a new one",
                  output_path.string(), changes));
}

}  // namespace

CheckpointManager::CheckpointManager(const StepMachine& machine, const StorageOptions& storage,
                                     const ProgressObserver& observer, const Communicator& communicator)
    : machine_(machine),
      storage_(storage),
      observer_(observer),
      communicator_(communicator),
      checkpoints_(communicator, storage.output_path),
      is_backup_pending_(storage.fresh) {
  communicator.run_on_root([&] {
    check_output_path(storage.output_path);
    lock_.emplace(storage.output_path);
  });
  if (lock_ && !lock_->is_enforced())
    log_message("the file system does not support locks: run only one job per output file");
  is_saved_ =
      !storage.fresh && checkpoints_.load_latest([&](Archive& archive) { serialize(archive); },
                                                 [&](const std::string& message) { log_message(message); });
  if (is_saved_) log_message("resuming " + storage.output_path.string());
  if (machine.is_modified_by_load && machine.is_modified_by_load()) is_saved_ = false;
  last_save_time_ = read_clock_seconds();
}

void CheckpointManager::record_step() {
  is_saved_ = false;
  back_up_existing_run();
}

bool CheckpointManager::is_checkpoint_due(double current_time) const {
  const double default_interval = std::max(kMinCheckpointSeconds, save_seconds_ / kMaxCheckpointTimeFraction);
  return current_time - last_save_time_ >= storage_.checkpoint_seconds.value_or(default_interval);
}

void CheckpointManager::save_if_due(double current_time) {
  if (save_seconds_ == 0 && !storage_.checkpoint_seconds) {
    save_seconds_ =
        static_cast<double>(compute_checkpoint_bytes(machine_.serialize) + 1) / kDiskBytesPerSecond;
    if (!communicator_.all_reduce_or(is_checkpoint_due(current_time))) return;
  }
  save_run();
}

void CheckpointManager::save_run() {
  const double save_start_time = read_clock_seconds();
  back_up_existing_run();
  if (!std::exchange(is_saved_, true))
    checkpoints_.save_checkpoint([&](Archive& archive) { serialize(archive); });
  machine_.write_results(storage_.output_path);
  last_save_time_ = read_clock_seconds();
  save_seconds_ = last_save_time_ - save_start_time;
}

void CheckpointManager::log_message(const std::string& message) const {
  if (communicator_.is_root() && observer_.log_message) observer_.log_message(message);
}

void CheckpointManager::back_up_existing_run() {
  if (!std::exchange(is_backup_pending_, false)) return;
  if (const auto backup_path = checkpoints_.rename_to_backup())
    log_message("renamed the existing run to " + backup_path->string());
}

void CheckpointManager::serialize(Archive& archive) const {
  std::vector<std::string> names_and_values;
  for (const auto& [name, value] : machine_.fingerprints)
    names_and_values.insert(names_and_values.end(), {name, value});
  archive("fingerprints", names_and_values);
  Fingerprints stored;
  for (std::size_t i = 0; i + 1 < names_and_values.size(); i += 2)
    stored[names_and_values[i]] = names_and_values[i + 1];
  verify_fingerprints(stored, machine_.fingerprints, storage_.output_path);
  machine_.serialize(archive);
}

}  // namespace jaunt
