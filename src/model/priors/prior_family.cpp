#include "model/priors/prior_family.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "model/priors/prior.hpp"

namespace jaunt {
namespace {

#include "model/priors/family_registry-inl.hpp"

template <class Family, class... Families>
constexpr std::size_t find_family_index(PriorFamilyList<Families...>) {
  constexpr std::array matches{std::is_same_v<Family, Families>...};
  return std::ranges::find(matches, true) - matches.begin();
}

template <class Family>
constexpr PriorFamily kPriorFamily{find_family_index<Family>(PriorFamilies{}), Family::compute_score,
                                   Family::compute_log_normalizer, Family::compute_tail_probability,
                                   Family::kMaxStandardizedValue};

template <class... Families>
std::vector<PriorDefinition> collect_prior_definitions(PriorFamilyList<Families...>) {
  std::vector<PriorDefinition> definitions;
  const auto append_definitions = [&](const PriorFamily& family,
                                      std::vector<PriorDefinition> new_definitions) {
    for (PriorDefinition& definition : new_definitions) definition.family = &family;
    definitions.insert(definitions.end(), new_definitions.begin(), new_definitions.end());
  };
  (append_definitions(kPriorFamily<Families>, Families::list_definitions()), ...);
  return definitions;
}

}  // namespace

constinit const PriorFamily* const PriorFamily::fixed = &kPriorFamily<FixedFamily>;
constinit const PriorFamily* const PriorFamily::flat = &kPriorFamily<FlatFamily>;
constinit const PriorFamily* const PriorFamily::uniform = &kPriorFamily<UniformFamily>;
constinit const PriorFamily* const PriorFamily::log_uniform = &kPriorFamily<LogUniformFamily>;
constinit const PriorFamily* const PriorFamily::normal = &kPriorFamily<NormalFamily>;
constinit const PriorFamily* const PriorFamily::log_normal = &kPriorFamily<LogNormalFamily>;
constinit const PriorFamily* const PriorFamily::student_t = &kPriorFamily<StudentTFamily>;
constinit const PriorFamily* const PriorFamily::rayleigh = &kPriorFamily<RayleighFamily>;
constinit const PriorFamily* const PriorFamily::gamma = &kPriorFamily<GammaFamily>;
constinit const PriorFamily* const PriorFamily::beta = &kPriorFamily<BetaFamily>;
constinit const PriorFamily* const PriorFamily::dirichlet = &kPriorFamily<DirichletFamily>;

const std::vector<PriorDefinition>& get_prior_definitions() {
  static const std::vector<PriorDefinition> kDefinitions = collect_prior_definitions(PriorFamilies{});
  return kDefinitions;
}

}  // namespace jaunt
