// Dense linear algebra with run-time SIMD dispatch. Unlike Eigen's products, the order of the operations does
// not depend on cache sizes, so ranks on different processors compute identical results.
#pragma once

#include <cstddef>

#include "core/matrix_view.hpp"

namespace jaunt {

enum class Transposition { none, transposed };

/// c += scale * a * b, or c += scale * a' * b. The result does not depend on the thread count.
void add_dense_product(double scale, MatrixView<const double> a, Transposition a_transposition,
                       MatrixView<const double> b, MatrixView<double> c);

}  // namespace jaunt
