#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

inline double compute_odd_cycle_theta(int n) { return n / (1 + 1 / std::cos(std::numbers::pi / n)); }

// Lovasz's theta of a cycle.
inline SemidefiniteProgram make_lovasz_theta_program(int n) {
  SemidefiniteProgram program{static_cast<std::size_t>(n), std::vector<double>(n + 1), {}};
  program.right_hand_sides[0] = 1;
  for (int i = 0; i < n; ++i) {
    for (int j = i; j < n; ++j) program.entries.push_back({0, i, j, 1});
    program.entries.insert(program.entries.end(), {{1, i, i, 1}, {i + 2, i, (i + 1) % n, 1}});
  }
  return program;
}

// Disjoint triangles whose unit diagonal is implied by the constraints 2 Y_ii + Y_jj = 3. Each contributes 3
// to the optimum.
inline SemidefiniteProgram make_triangle_program(int triangle_count) {
  SemidefiniteProgram program{
      static_cast<std::size_t>(3 * triangle_count), std::vector<double>(3 * triangle_count, 3), {}};
  for (int i = 0; i < 3 * triangle_count; ++i) {
    const int neighbor = (i + triangle_count) % (3 * triangle_count);
    program.entries.insert(program.entries.end(),
                           {{0, i, neighbor, -1}, {i + 1, i, i, 2}, {i + 1, neighbor, neighbor, 1}});
  }
  return program;
}

}  // namespace jaunt
