#include "sdp/common/certificate_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/common/certificate_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sdp/linalg/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {

constexpr hn::CappedTag<double, kCertificateColumnCount> kCertificateTag;

// The lambdas below capture by value, because the compiler must otherwise assume that a vector store aliases
// the captured variables.
std::array<double, 3> SolveUpperTriangle(const CsrMatrix& a, RowRange range,
                                         const ConjugateGradientState& state, double beta) {
  const std::uint32_t *begin_offsets = a.upper_offsets.data(), *end_offsets = a.row_offsets.data() + 1;
  double *r = state.residual[0], *p = state.direction[0], *u = state.solution[0];
  return dispatch_gather<kCertificateColumnCount>(
      a, state.solution,
      [=, d = state.diagonal, inverse_diagonal = state.inverse_diagonal](auto gather) HWY_ATTR {
        auto cross_products = hn::Zero(kCertificateTag), squared_norms = cross_products,
             direction_squared_norms = cross_products;
        alignas(32) double g[kCertificateColumnCount];
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gather(kCertificateTag, begin_offsets[i], end_offsets[i], g);
          for (std::size_t c = 0; c < kCertificateColumnCount; c += hn::Lanes(kCertificateTag)) {
            const std::size_t index = i * kCertificateColumnCount + c;
            const auto direction =
                hn::MulAdd(hn::Set(kCertificateTag, d[i]), hn::Load(kCertificateTag, r + index),
                           hn::Mul(hn::Set(kCertificateTag, beta), hn::Load(kCertificateTag, p + index)));
            const auto right_hand_side = hn::Sub(direction, hn::Load(kCertificateTag, g + c));
            const auto solution = hn::Mul(right_hand_side, hn::Set(kCertificateTag, inverse_diagonal[i]));
            hn::Store(direction, kCertificateTag, p + index);
            hn::Store(solution, kCertificateTag, u + index);
            direction_squared_norms =
                hn::MulAdd(hn::Mul(direction, hn::Set(kCertificateTag, inverse_diagonal[i])), direction,
                           direction_squared_norms);
            cross_products = hn::MulAdd(solution, direction, cross_products);
            squared_norms = hn::MulAdd(solution, right_hand_side, squared_norms);
          }
        }
        return std::array{sum_lanes(kCertificateTag, cross_products),
                          sum_lanes(kCertificateTag, squared_norms),
                          sum_lanes(kCertificateTag, direction_squared_norms)};
      });
}

std::array<double, 3> SolveFirstColor(const CsrMatrix& a, RowRange range,
                                      const ConjugateGradientState& state) {
  return dispatch_gather<kCertificateColumnCount>(
      a, state.solution,
      [=, row_offsets = a.row_offsets.data(), y = state.solution[0],
       inverse_diagonal = state.inverse_diagonal](auto gather) HWY_ATTR {
        auto squared_norms = hn::Zero(kCertificateTag);
        alignas(32) double g[kCertificateColumnCount];
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gather(kCertificateTag, row_offsets[i], row_offsets[i + 1], g);
          for (std::size_t c = 0; c < kCertificateColumnCount; c += hn::Lanes(kCertificateTag)) {
            const auto sum = hn::Load(kCertificateTag, g + c),
                       solution = hn::Mul(sum, hn::Set(kCertificateTag, inverse_diagonal[i]));
            hn::Store(solution, kCertificateTag, y + i * kCertificateColumnCount + c);
            squared_norms = hn::MulAdd(solution, sum, squared_norms);
          }
        }
        return std::array{0.0, sum_lanes(kCertificateTag, squared_norms), 0.0};
      });
}

std::array<double, 1> SolveLowerTriangle(const CsrMatrix& a, RowRange range,
                                         const ConjugateGradientState& state, double alpha) {
  const std::uint32_t *begin_offsets = a.row_offsets.data(), *end_offsets = a.upper_offsets.data();
  double *r = state.residual[0], *p = state.direction[0], *u = state.solution[0];
  return dispatch_gather<kCertificateColumnCount>(
      a, state.solution,
      [=, d = state.diagonal, inverse_diagonal = state.inverse_diagonal](auto gather) HWY_ATTR {
        auto squared_norms = hn::Zero(kCertificateTag);
        alignas(32) double g[kCertificateColumnCount];
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gather(kCertificateTag, begin_offsets[i], end_offsets[i], g);
          for (std::size_t c = 0; c < kCertificateColumnCount; c += hn::Lanes(kCertificateTag)) {
            const std::size_t index = i * kCertificateColumnCount + c;
            const auto right_hand_side =
                hn::Sub(hn::Load(kCertificateTag, p + index), hn::Load(kCertificateTag, g + c));
            // u + y
            const auto product = hn::Mul(right_hand_side, hn::Set(kCertificateTag, inverse_diagonal[i]));
            const auto residual =
                hn::NegMulAdd(hn::Set(kCertificateTag, alpha), product, hn::Load(kCertificateTag, r + index));
            hn::Store(hn::Sub(product, hn::Load(kCertificateTag, u + index)), kCertificateTag, u + index);
            hn::Store(residual, kCertificateTag, r + index);
            squared_norms =
                hn::MulAdd(hn::Mul(hn::Set(kCertificateTag, d[i]), residual), residual, squared_norms);
          }
        }
        return std::array{sum_lanes(kCertificateTag, squared_norms)};
      });
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::kernels {

HWY_EXPORT(SolveUpperTriangle);
HWY_EXPORT(SolveFirstColor);
HWY_EXPORT(SolveLowerTriangle);

std::array<double, 3> solve_upper_triangle(const CsrMatrix& a, RowRange range,
                                           const ConjugateGradientState& state, double beta) {
  return HWY_DYNAMIC_DISPATCH(SolveUpperTriangle)(a, range, state, beta);
}

std::array<double, 1> solve_lower_triangle(const CsrMatrix& a, RowRange range,
                                           const ConjugateGradientState& state, double alpha) {
  return HWY_DYNAMIC_DISPATCH(SolveLowerTriangle)(a, range, state, alpha);
}

std::array<double, 3> solve_first_color(const CsrMatrix& a, RowRange range,
                                        const ConjugateGradientState& state) {
  return HWY_DYNAMIC_DISPATCH(SolveFirstColor)(a, range, state);
}

}  // namespace jaunt::kernels
#endif
