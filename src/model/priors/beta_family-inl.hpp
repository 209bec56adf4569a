/// The density x^(shape - 1) (1 - x)^(second_shape - 1).
struct BetaFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"beta", {"+a", "+b"}, [](PriorArguments a) {
               return Prior{.shape = a[0], .second_shape = a[1], .lower = 0, .upper = 1};
             }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return (p.shape - p.one) * compute_log(x) + (p.second_shape - p.one) * compute_log(p.one - x);
  }
  static double compute_score(const Prior& prior, double x) {
    return (prior.shape - 1) / x - (prior.second_shape - 1) / (1 - x);
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    return compute_beta_tail(prior.shape, prior.second_shape, x, side);
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    const LongDouble a = prior.shape, b = prior.second_shape;
    return compute_log_gamma(a) + compute_log_gamma(b) - compute_log_gamma(a + b);
  }
};
