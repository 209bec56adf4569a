#include "storage/output_lock.hpp"

#include <sys/stat.h>

#include <chrono>
#include <thread>

#include "core/format.hpp"
#include "storage/run_files.hpp"

namespace jaunt {
namespace {

// Retry for 3 s, because ranks keep running for 1 to 2 s after their MPI launcher is killed.
constexpr int kMaxLockAttemptCount = 60;
constexpr std::chrono::milliseconds kLockRetryInterval(50);

}  // namespace

OutputLock::OutputLock(const std::filesystem::path& output_path) : lock_path_(get_lock_path(output_path)) {
  try {
    for (int attempt = 1;; ++attempt) {
      const auto status = try_lock();
      if (status) return;
      if (attempt == kMaxLockAttemptCount) throw RunError(status.error());
      std::this_thread::sleep_for(kLockRetryInterval);
    }
  } catch (const std::runtime_error& error) {
    throw InputError(format_text("cannot write {}: {}", output_path.string(), error.what()));
  }
}

OutputLock::~OutputLock() { ::unlink(lock_path_.c_str()); }

// F_OFD_SETLK belongs to the open file description. A lock from F_SETLK belongs to the process: it would not
// exclude a second run in the same process, and closing any other descriptor of the file would release it.
std::expected<void, std::string> OutputLock::try_lock() {
  constexpr const char* kLockedMessage = "the file is locked by another job";
  const int descriptor = descriptor_.emplace(lock_path_, O_RDWR | O_CREAT);
  struct flock whole_file{};
  whole_file.l_type = F_WRLCK;
  whole_file.l_whence = SEEK_SET;
  if (fcntl(descriptor, F_OFD_SETLK, &whole_file) != 0) {
    const int error_number = errno;
    if (error_number == EAGAIN || error_number == EACCES) return std::unexpected(kLockedMessage);
    if (error_number != ENOSYS && error_number != EOPNOTSUPP && error_number != EINVAL) {
      return std::unexpected(format_text("cannot lock {}: {}", lock_path_.string(),
                                         std::generic_category().message(error_number)));
    }
    is_enforced_ = false;
    return {};
  }
  // Compare inodes: the previous lock holder may have unlinked the file between open() and fcntl().
  struct stat descriptor_status{}, path_status{};
  check_system_call(fstat(descriptor, &descriptor_status));
  if (stat(lock_path_.c_str(), &path_status) != 0 || descriptor_status.st_ino != path_status.st_ino)
    return std::unexpected(kLockedMessage);
  return {};
}

}  // namespace jaunt
