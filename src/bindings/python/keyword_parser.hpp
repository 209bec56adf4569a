// Converts the Python package's keyword arguments to C++ options. Every function requires the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include "bindings/common/library_call.hpp"
#include "config/run_file.hpp"
#include "config/settings_schema.hpp"
#include "formats/edge_list.hpp"
#include "sdp/embedding/spectral_embedding.hpp"
#include "sdp/general/program_algorithm.hpp"
#include "sdp/maxcut/search_budget.hpp"

namespace jaunt {

/// Each parse function removes the keywords that it recognizes from a copy of `input`. None is treated as
/// absent.
class KeywordParser {
 public:
  explicit KeywordParser(const pybind11::dict& input) : remaining_(input.attr("copy")()) {}

  /// Initializes MPI, which is required to convert the `comm` keyword.
  Execution parse_execution();
  /// Returns the model, parameters and settings: those of `run_file` if it is set, overridden by the other
  /// keywords.
  RunFile parse_run();
  SdpOptions parse_cut_options();
  EmbeddingOptions parse_embedding_options();
  SearchBudget parse_search_budget();
  /// Returns the edges of a graph, or the entries of a QUBO.
  EdgeList parse_edge_list();
  ProgramOptions parse_program_options();
  SemidefiniteProgram parse_program();

  /// Throws TypeError if a keyword remains unparsed.
  void reject_unknown_keywords() const;

 private:
  template <class T>
  bool pop_keyword(const char* name, T& value);
  /// Parses and validates each of `rows` whose keyword is set.
  void parse_settings(const std::vector<SettingRow>& rows);
  bool pop_setting(const SettingRow& row);
  ModelSpecification parse_model();
  void parse_parameters(RunFile& run);
  /// Parses the forms of `start` that refer to the parameters by name.
  void parse_named_start(RunFile& run);

  pybind11::dict remaining_;
  std::vector<std::string> known_names_;
};

}  // namespace jaunt
