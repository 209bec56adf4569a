#include "sampler/adaptation/mode_search/sphere_points.hpp"

namespace jaunt {

Eigen::VectorXd draw_normal_vector(Eigen::Index size, RandomStream& random) {
  Eigen::VectorXd vector(size);
  for (double& value : vector) value = random.draw_normal();
  return vector;
}

// Without the random part, all descents would end on the floors of a few valleys.
void SpherePoints::descend_point(Eigen::Index index, const Eigen::VectorXd& gradient, RandomStream& random) {
  // In radians. Longer steps overshoot the valleys between modes, and shorter ones cover less of them.
  constexpr double kStepAngle = 0.45;
  auto offset = offsets.col(index);
  const double radius = offset.norm();
  const auto project_on_tangent = [&](const Eigen::VectorXd& vector) -> Eigen::VectorXd {
    return (vector - vector.dot(offset) / square(radius) * offset).stableNormalized();
  };
  Eigen::VectorXd noise(offset.size());
  constexpr Eigen::Index kSignsPerDraw = 32;
  std::uint64_t bits = 0;
  for (Eigen::Index r = 0; r < noise.size(); ++r, bits >>= 1) {
    if (r % kSignsPerDraw == 0) bits = random.draw_bits();
    noise[r] = 2 * static_cast<double>(bits & 1) - 1;
  }
  const Eigen::VectorXd step = project_on_tangent(scales.cwiseProduct(gradient)) + project_on_tangent(noise);
  offset = radius * (offset - kStepAngle * radius * step.normalized()).normalized();
}

void SpherePoints::serialize(Archive& archive) {
  archive("center", center);
  archive("scales", scales);
  archive("offsets", offsets);
  archive("parent", parent);
}

}  // namespace jaunt
