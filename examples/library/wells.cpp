// Two narrow, well-separated modes. The mode at x = 5 has 70% of the mass.
#include <cmath>
#include <iostream>
#include <jaunt/jaunt.hpp>

int main() {
  const double width = 0.1;
  const auto compute_log_likelihood = [&](std::span<const double> x) {
    const double distance = std::hypot(std::abs(x[0]) - 5, x[1]) / width;
    return std::log(x[0] > 0 ? 0.7 : 0.3) - distance * distance / 2;
  };
  const jaunt::Posterior posterior = jaunt::sample(
      compute_log_likelihood, {{"x", "uniform(-10, 10)"}, {"y", "normal(0, 3)"}}, {.ess = 20000});

  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::cout << posterior.text << "first draw of x: " << posterior["x"].front() << '\n';
  return posterior.summary.converged ? 0 : 3;
}
