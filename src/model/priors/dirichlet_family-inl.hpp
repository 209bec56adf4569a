/// One element's factor x^(shape - 1) of a symmetric Dirichlet density. The simplex bijector normalizes it.
struct DirichletFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"dirichlet", {"+concentration"}, [](PriorArguments a) {
               return Prior{.shape = a[0], .lower = 0, .upper = 1};
             }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return (p.shape - p.one) * compute_log(x);
  }
  static double compute_score(const Prior& prior, double x) { return (prior.shape - 1) / x; }
  static LongDouble compute_log_normalizer(const Prior& /*prior*/) { return 0; }
};
