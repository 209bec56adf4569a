#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "results/result_writer.hpp"
#include "results/run_record.hpp"
#include "sampler/state/result.hpp"
#include "storage/hdf5.hpp"

namespace jaunt {

/// The provenance of a run.
struct RunInputs {
  std::string settings_text;                         ///< A free-form description of the settings.
  std::vector<std::filesystem::path> table_paths{};  ///< The tables that the run reads.
};

/// Writes a run in ArviZ's layout with replace_result_file(). Collective.
void write_result_file(const ResultDestination& destination, const RunRecord& record, const Draws& draws,
                       const ModeHistory& history, const RunInputs& inputs);

/// Returns RunInputs::table_paths of the result file at `path`, or no paths if it does not list them.
std::vector<std::filesystem::path> read_input_paths(const std::filesystem::path& path);

/// A result file of `jaunt sample`, open for reading on one rank. It takes no lock, and is safe to use
/// concurrently with a run that writes to the same path.
class ResultFile {
 public:
  /// Throws InputError if `path` is not a readable result file of `jaunt sample`.
  explicit ResultFile(const std::filesystem::path& path);

  const RunRecord& get_record() const { return record_; }
  ModeHistory read_mode_history() const;

  /// Total over all chains. Draws are stored walker by walker, read_draws_per_walker() consecutive draws
  /// each.
  std::size_t get_draw_count() const { return draw_count_; }
  std::size_t read_draws_per_walker() const;
  /// Reads draws [first_index, first_index + draw_count). The rows are those of the matrices in
  /// Draws::segments.
  PaddedMatrix<double> read_draws(std::size_t first_index, std::size_t draw_count) const;

 private:
  hdf5::Node file_;
  RunRecord record_;
  std::size_t draw_count_ = 0;
};

}  // namespace jaunt
