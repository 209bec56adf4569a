#include "report/progress_printer.hpp"

#include <unistd.h>

#include <cstdio>

#include "core/format.hpp"
#include "report/number_format.hpp"

namespace jaunt {

ProgressPrinter ProgressPrinter::make_for_stderr() {
  return {[](const std::string& text) { std::fputs(text.c_str(), stderr); }, isatty(STDERR_FILENO) != 0};
}

void ProgressPrinter::clear_line() const {
  if (is_terminal_) write_("\r\033[K");
}

void ProgressPrinter::log_message(std::string_view text) const {
  clear_line();
  write_(format_text("jaunt: {}\n", text));
}

ProgressObserver ProgressPrinter::make_observer() const {
  // If the output is not a terminal, the interval between lines is a quarter of the elapsed time, up to 300
  // s.
  const auto print_progress = [*this, next_print_seconds = 0.0](
                                  const ProgressSnapshot& snapshot, double elapsed_seconds,
                                  std::optional<double> remaining_seconds) mutable {
    if (!is_terminal_ && elapsed_seconds < next_print_seconds) return;
    next_print_seconds = elapsed_seconds + std::min(elapsed_seconds / 4, 300.0);
    std::string line = format_text("[{}] {}", format_seconds(elapsed_seconds), snapshot.phase);
    if (!snapshot.detail.empty()) line += ": " + snapshot.detail;
    if (remaining_seconds) line += format_text("; about {} remaining", format_seconds(*remaining_seconds));
    clear_line();
    write_(is_terminal_ ? line : line + '\n');
  };
  return {print_progress, [*this](const std::string& text) { log_message(text); }};
}

}  // namespace jaunt
