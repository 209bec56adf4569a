#pragma once

#include <string>
#include <vector>

#include "core/byte_archive.hpp"
#include "core/random.hpp"
#include "sdp/linalg/graph.hpp"

namespace jaunt {

inline Graph make_cycle_graph(int vertex_count, double weight = 1) {
  std::vector<Edge> edges(vertex_count);
  for (int v = 0; v < vertex_count; ++v) edges[v] = {v, (v + 1) % vertex_count, weight};
  return make_graph(vertex_count, edges);
}

/// Returns a graph with random edges. The weights are standard normal if `has_normal_weights` is true, and 1
/// otherwise.
inline Graph make_random_graph(int vertex_count, int edge_count, std::uint64_t seed,
                               bool has_normal_weights = false) {
  RandomStream random{RandomKey(seed)};
  std::vector<Edge> edges(edge_count);
  for (Edge& edge : edges) {
    edge = {static_cast<int>(random.draw_index(vertex_count)),
            static_cast<int>(random.draw_index(vertex_count)), has_normal_weights ? random.draw_normal() : 1};
  }
  return make_graph(vertex_count, edges);
}

template <class Solver, class... Arguments>
auto solve_to_completion(const Arguments&... arguments) {
  Solver solver(arguments...);
  while (!solver.is_finished()) solver.step();
  return solver.get_result();
}

/// Solves to completion, but saves the state and loads it into a new solver every `restart_interval` steps.
template <class Solver, class... Arguments>
auto solve_with_restarts(int restart_interval, const Arguments&... arguments) {
  for (std::string state;;) {
    Solver solver(arguments...);
    if (!state.empty()) {
      ByteArchive input_archive{std::string_view(state)};
      solver.serialize(input_archive);
    }
    if (solver.is_finished()) return solver.get_result();
    for (int step = 0; step < restart_interval && !solver.is_finished(); ++step) solver.step();
    solver.get_result();
    state.clear();
    ByteArchive output_archive(&state);
    solver.serialize(output_archive);
  }
}

}  // namespace jaunt
