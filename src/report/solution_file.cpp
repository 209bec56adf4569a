#include "report/solution_file.hpp"

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

namespace jaunt {
namespace {

constexpr std::string_view kSolutionFileHeader = R"({"format": "jaunt sdp solution",)";

}  // namespace

void write_solution_json(const ProgramSolution& solution, bool is_converged, const ChunkWriter& write_chunk) {
  write_chunk(kSolutionFileHeader);
  write_chunk("\n\"converged\": " + nlohmann::json(is_converged).dump());
  write_chunk(",\n\"multipliers\": " + nlohmann::json(solution.multipliers).dump() + ",\n\"factor\": [");
  for (std::size_t offset = 0; offset < solution.factor.size(); offset += solution.column_count) {
    write_chunk((offset == 0 ? "\n" : ",\n") +
                nlohmann::json(std::span(solution.factor).subspan(offset, solution.column_count)).dump());
  }
  write_chunk("\n]}\n");
}

bool is_solution_file(std::istream& file) {
  std::string prefix(kSolutionFileHeader.size(), '\0');
  return file.read(prefix.data(), std::ssize(prefix)) && prefix == kSolutionFileHeader;
}

}  // namespace jaunt
