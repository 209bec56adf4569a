#pragma once

#include <string>

#include "report/text_table.hpp"
#include "results/run_record.hpp"

namespace jaunt {

/// Formats the convergence status, the estimates, the modes and the evidence for a terminal.
std::string to_text(const RunRecord& record);

// Sections of the summary that the HTML report also uses.
std::string format_status_line(const RunRecord& record);
TableRows make_estimate_rows(const char* title, const std::vector<Estimate>& estimates);
TableRows make_mode_rows(const Summary& summary, std::size_t max_mode_count, std::size_t max_parameter_count);
std::string format_evidence_and_statistics(const RunRecord& record);

}  // namespace jaunt
