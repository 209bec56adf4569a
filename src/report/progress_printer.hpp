#pragma once

#include <functional>
#include <string>

#include "driver/step_machine.hpp"

namespace jaunt {

/// Prints progress and log messages as lines of text. On a terminal, the next line overwrites a progress
/// line.
class ProgressPrinter {
 public:
  ProgressPrinter(std::function<void(const std::string&)> write, bool is_terminal)
      : write_(std::move(write)), is_terminal_(is_terminal) {}

  static ProgressPrinter make_for_stderr();

  ProgressObserver make_observer() const;
  void log_message(std::string_view text) const;
  /// Clears the current progress line on a terminal.
  void clear_line() const;

 private:
  std::function<void(const std::string&)> write_;
  bool is_terminal_;
};

}  // namespace jaunt
