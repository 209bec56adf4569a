// The registry of prior families. It has no include guard and no namespace, because it is included inside a
// namespace: once by prior_family.cpp for the scalar functions, and once per instruction set by
// prior_density-inl.hpp for the log densities. Those two files include the headers that the families need.

/// The base of every family. A family also defines these static functions:
/// - list_definitions(): its names and arguments in the run file.
/// - compute_log_density(p, x): the unnormalized log density on a SIMD vector; `p` is a BroadcastPrior.
/// - compute_score(prior, x): the derivative of the log density.
/// - compute_log_normalizer(prior): the log integral of that density, before truncation if there is a CDF.
struct FamilyDefaults {
  /// The probability on one side of x, before truncation. Required unless the family has its own transform.
  static constexpr decltype(PriorFamily::compute_tail_probability) compute_tail_probability = nullptr;
  /// The largest |x| / scale at which compute_log_density() does not overflow.
  static constexpr double kMaxStandardizedValue = 1e290;
};

// clang-format off: a family follows the one that it derives from.
#include "model/priors/flat_family-inl.hpp"
#include "model/priors/fixed_family-inl.hpp"
#include "model/priors/uniform_family-inl.hpp"
#include "model/priors/log_uniform_family-inl.hpp"
#include "model/priors/normal_family-inl.hpp"
#include "model/priors/log_normal_family-inl.hpp"
#include "model/priors/student_t_family-inl.hpp"
#include "model/priors/gamma_family-inl.hpp"
#include "model/priors/inverse_gamma_family-inl.hpp"
#include "model/priors/beta_family-inl.hpp"
#include "model/priors/rayleigh_family-inl.hpp"
#include "model/priors/dirichlet_family-inl.hpp"
// clang-format on

using PriorFamilies = PriorFamilyList<UniformFamily, LogUniformFamily, NormalFamily, LogNormalFamily,
                                      StudentTFamily, GammaFamily, InverseGammaFamily, BetaFamily,
                                      RayleighFamily, DirichletFamily, FlatFamily, FixedFamily>;
