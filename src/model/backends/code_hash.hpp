// Hashes of code that ignore what cannot affect its behavior.
#pragma once

#include <filesystem>
#include <string>

namespace jaunt {

struct LibraryHashes {
  std::string machine_code;  ///< Excludes debug information, the build ID, local symbols and the rpath.
  std::string compiler;      ///< Identifies the compiler versions that the library records.
};

/// Hashes an ELF shared library. Any other file is hashed as a whole.
LibraryHashes compute_library_hashes(const std::filesystem::path& path);

/// Hashes a file that is compiled or linked. Ignores the comments and indentation of C, C++ and free-form
/// Fortran, and hashes a shared library by its machine code.
std::string compute_code_hash(const std::filesystem::path& path);

}  // namespace jaunt
