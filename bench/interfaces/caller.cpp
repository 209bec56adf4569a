// The C++ driver of bench/interfaces: makes the one library call that the command-line arguments select.
#include <fstream>
#include <iostream>

#include "jaunt/jaunt.hpp"
#include "jaunt/model.h"

namespace {

using Arguments = std::vector<std::string>;

// sample DIMENSION WALKERS SWEEPS MOVE KERNEL LADDER SCHEME OUTPUT
std::string run_sampler(const Arguments& arguments) {
  jaunt_setup setup{};
  setup.size = std::stoi(arguments.at(1));
  jaunt_open(&setup);
  jaunt::Settings settings{.walkers = std::stol(arguments.at(2)),
                           .sweeps = std::stol(arguments.at(3)),
                           .move = arguments.at(4),
                           .kernel = arguments.at(5)};
  if (!arguments.at(6).empty()) settings.tempering = {.ladder = arguments.at(6), .scheme = arguments.at(7)};
  jaunt::Functions model{.log_likelihood = [](auto x) { return jaunt_log_likelihood(x.data(), nullptr); }};
  if (settings.move == "mala" || settings.move == "hmc") {
    model.gradient = [](auto x, auto gradient) { return jaunt_gradient(x.data(), gradient.data(), nullptr); };
  }
  return jaunt::sample(model, {{"x", "normal(0, 3)", setup.size}}, settings, {.output = arguments.at(8)})
      .json;
}

// maxcut, entropic or embed, then VERTICES EDGES CLUSTERS. EDGES is a binary file of WeightedEdge values.
std::string run_graph_solver(const Arguments& arguments) {
  std::vector<jaunt::WeightedEdge> edges(std::filesystem::file_size(arguments.at(2)) /
                                         sizeof(jaunt::WeightedEdge));
  std::ifstream(arguments.at(2), std::ios::binary)
      .read(reinterpret_cast<char*>(edges.data()), edges.size() * sizeof edges[0]);
  const std::size_t vertex_count = std::stoul(arguments.at(1));
  if (arguments[0] == "embed") return jaunt::embed(vertex_count, edges, std::stoul(arguments.at(3))).json;
  return jaunt::maxcut(vertex_count, edges, {.entropic = arguments[0] == "entropic"}).json;
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argv + 1, argv + argc);
  std::cout << (arguments.at(0) == "sample" ? run_sampler(arguments)
                : arguments[0] == "report"  ? jaunt::report(arguments.at(1))
                                            : run_graph_solver(arguments));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
