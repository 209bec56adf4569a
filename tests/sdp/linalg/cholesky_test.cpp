#include "sdp/linalg/cholesky.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "core/random.hpp"
#include "sdp/linalg/dense_kernels.hpp"

namespace jaunt {
namespace {

// The sizes cover the unblocked case, partial register tiles, and several panels.
TEST(Cholesky, SolvesSystemsAndRejectsIndefiniteMatrices) {
  RandomStream random{RandomKey(1)};
  for (const int size : {1, 5, 13, 50, 259}) {
    const auto count = static_cast<std::size_t>(size);
    std::vector<double> factor(count * count), matrix(count * count), x(count);
    for (double& value : factor) value = random.draw_normal();
    const MatrixView<double> f{factor.data(), size, count, count}, a{matrix.data(), size, count, count};
    for (int i = 0; i < size; ++i) a[i][i] = 1;
    add_dense_product(2, f, Transposition::transposed, f, a);
    // x = A (0, 1, 2, ...), computed without the kernels.
    for (int k = 0; k < size; ++k) {
      double projection = 0;
      for (int j = 0; j < size; ++j) projection += f[k][j] * j;
      for (int i = 0; i < size; ++i) x[i] += 2 * f[k][i] * projection;
      x[k] += k;
    }
    std::vector<double> indefinite = matrix;
    indefinite.back() = -1;
    EXPECT_FALSE(factorize_cholesky({indefinite.data(), size, count, count}));
    ASSERT_TRUE(factorize_cholesky(a));
    solve_cholesky(a, x);
    for (int i = 0; i < size; ++i) EXPECT_NEAR(x[i], i, 1e-8);
  }
}

}  // namespace
}  // namespace jaunt
