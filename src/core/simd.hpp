#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace jaunt {

// Elementwise in-place SIMD functions. They access only the elements of `values`, and need no padding.
void apply_exp(std::span<double> values);
void apply_exp(std::span<float> values);
void apply_log(std::span<double> values);

/// Returns a bit mask of the instruction sets that this processor supports.
std::int64_t get_supported_instruction_sets();

/// Makes subsequent SIMD calls use the widest instruction set in `allowed_mask`.
void restrict_instruction_sets(std::int64_t allowed_mask);

/// Returns the name of the instruction set in use.
std::string get_instruction_set_name();

}  // namespace jaunt
