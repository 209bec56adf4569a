/// The density x^(shape - 1) exp(-x / scale). The exponential distribution has shape 1.
struct GammaFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"exponential", {"+rate"}, [](PriorArguments a) { return Prior{.scale = 1 / a[0], .lower = 0}; }},
            {"gamma", {"+shape", "+rate"}, [](PriorArguments a) {
               return Prior{.scale = 1 / a[1], .shape = a[0], .lower = 0};
             }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return (p.shape - p.one) * compute_log(x) - x * p.inverse_scale;
  }
  static double compute_score(const Prior& prior, double x) {
    return (prior.shape - 1) / x - 1 / prior.scale;
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    return compute_gamma_tail(prior.shape, x / prior.scale, side);
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    return compute_log_gamma(prior.shape) + prior.shape * std::log(LongDouble{prior.scale});
  }
};
