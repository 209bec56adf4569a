#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

namespace jaunt {

/// Returns $JAUNT_CACHE, or jaunt in $XDG_CACHE_HOME or ~/.cache. Throws InputError if none of these is set.
std::filesystem::path get_cache_directory();

/// Creates a subdirectory of the cache and locks it. The lock only avoids duplicate compilation: on a file
/// system without locks, atomic renames still keep the cache consistent.
class CacheLock {
 public:
  /// Blocks until the lock is free. Throws InputError if `key_directory` is not writable.
  explicit CacheLock(const std::filesystem::path& key_directory);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace jaunt
