#include "formats/sdpa_file.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/format.hpp"
#include "formats/graph_file.hpp"
#include "formats/line_tokenizer.hpp"

namespace jaunt {
namespace {

constexpr auto kMaxSdpaRowCount = static_cast<std::int64_t>(kMaxVertexCount);

// Calls callback(field_index) for the next `remaining_count` numbers, which may span lines and be followed by
// a comment.
void read_number_list(LineTokenizer& row, std::size_t remaining_count, std::string_view description,
                      const auto& callback) {
  while (remaining_count > 0) {
    row.read_next_row();
    row.require_field_count(1, row.size(), format_text("the end of the list of {}", description));
    const std::size_t consumed_count = std::min(remaining_count, row.size());
    for (std::size_t field_index = 0; field_index < consumed_count; ++field_index) callback(field_index);
    remaining_count -= consumed_count;
    if (consumed_count < row.size() && parse_number(row[consumed_count])) {
      row.throw_input_error(format_text(
          "the list of {} does not have the length that the header declares, or contains decimal commas",
          description));
    }
  }
}

// Entry (i, j) implies (j, i). A file may list both with equal values; any other duplicate is an error.
void zero_symmetric_duplicates(const TextFile& file, SemidefiniteProgram& program,
                               const std::vector<std::size_t>& line_numbers) {
  auto& entries = program.entries;
  const auto get_entry_key = [&](std::size_t i) {
    return std::tuple(entries[i].matrix_index, std::min(entries[i].row, entries[i].column),
                      std::max(entries[i].row, entries[i].column));
  };
  std::vector<std::size_t> sorted_indices(entries.size());
  std::iota(sorted_indices.begin(), sorted_indices.end(), 0);
  std::ranges::stable_sort(sorted_indices, {}, get_entry_key);
  for (std::size_t k = 1; k < sorted_indices.size(); ++k) {
    const std::size_t first_index = sorted_indices[k - 1], duplicate_index = sorted_indices[k];
    if (get_entry_key(first_index) != get_entry_key(duplicate_index)) continue;
    if (entries[first_index].row == entries[duplicate_index].row ||
        entries[first_index].value != entries[duplicate_index].value) {
      file.throw_input_error(line_numbers[duplicate_index],
                             format_text("duplicate of the entry on line {}", line_numbers[first_index]));
    }
    entries[duplicate_index].value = 0;
  }
}

}  // namespace

SemidefiniteProgram read_sdpa(const std::filesystem::path& path) {
  const TextFile file(path, kMaxProblemFileBytes);
  LineTokenizer row(file, {.comment_characters = "\"*", .whitespace = " \t,;{}()="});
  while (row.read_next_row() && !parse_number(row[0])) continue;  // Skip title lines.
  row.require_field_count(1, row.size(), "the number of constraints");
  const std::int64_t constraint_count =
      row.parse_integer_field(0, "the number of constraints", 0, kMaxEdgeCount);
  if (row.size() > 1 && parse_number(row[1]))
    row.throw_input_error(format_text(
        "an SDPA file must start with the number of constraints, alone on its line, but starts with {}",
        quote_text(row.get_line().text)));
  row.read_next_row();
  row.require_field_count(1, row.size(), "the number of blocks");
  const std::int64_t block_count = row.parse_integer_field(0, "the number of blocks", 1, kMaxSdpaRowCount);

  SemidefiniteProgram program;
  std::vector<std::int64_t> block_sizes, block_offsets;  // A negative size marks a diagonal block.
  read_number_list(row, block_count, "block sizes", [&](std::size_t field_index) {
    block_sizes.push_back(
        row.parse_integer_field(field_index, "a block size", -kMaxSdpaRowCount, kMaxSdpaRowCount));
    block_offsets.push_back(static_cast<std::int64_t>(program.row_count));
    program.row_count += std::abs(block_sizes.back());
    if (block_sizes.back() == 0 || program.row_count > kMaxVertexCount)
      row.throw_input_error(format_text(
          "block sizes must be nonzero, and their total must be at most {}, but block {} has size {}",
          kMaxSdpaRowCount, block_sizes.size(), block_sizes.back()));
  });
  read_number_list(row, constraint_count, "right-hand sides", [&](std::size_t field_index) {
    program.right_hand_sides.push_back(row.parse_number_field(field_index, "a right-hand side"));
  });

  std::vector<std::size_t> line_numbers;
  std::vector<bool> has_entries(constraint_count + 1);
  while (row.read_next_row()) {
    row.require_field_count(5, row.size() > 5 && row[5].starts_with('*') ? row.size() : 5,
                            "a matrix, a block, a row, a column and a value");
    const std::int64_t matrix_index = row.parse_integer_field(0, "the matrix", 0, constraint_count),
                       block_index = row.parse_integer_field(1, "the block", 1, block_count) - 1;
    const std::int64_t i = row.parse_integer_field(2, "the row", 1, std::abs(block_sizes[block_index])),
                       j = row.parse_integer_field(3, "the column", 1, std::abs(block_sizes[block_index]));
    if (block_sizes[block_index] < 0 && i != j)
      row.throw_input_error(
          format_text("this entry is off the diagonal of the diagonal block {}: row {}, column {}",
                      block_index + 1, i, j));
    program.entries.push_back({static_cast<std::int32_t>(matrix_index),
                               static_cast<std::int32_t>(block_offsets[block_index] + i - 1),
                               static_cast<std::int32_t>(block_offsets[block_index] + j - 1),
                               row.parse_number_field(4, "the value")});
    line_numbers.push_back(row.get_line().number);
    has_entries[matrix_index] = true;
  }
  if (const auto empty_constraint = std::find(has_entries.begin() + 1, has_entries.end(), false);
      empty_constraint != has_entries.end()) {
    row.throw_input_error(format_text("constraint {} has no entries; the file seems to be truncated",
                                      empty_constraint - has_entries.begin()));
  }
  zero_symmetric_duplicates(file, program, line_numbers);
  return program;
}

}  // namespace jaunt
