/// The density x^(-shape - 1) exp(-scale / x).
struct InverseGammaFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"inverse_gamma", {"+shape", "+scale"}, [](PriorArguments a) {
               return Prior{.scale = a[1], .shape = a[0], .lower = 0};
             }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return Neg((p.shape + p.one) * compute_log(x) + p.one / (x * p.inverse_scale));
  }
  static double compute_score(const Prior& prior, double x) {
    return (prior.scale / x - prior.shape - 1) / x;
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    return compute_gamma_tail(prior.shape, 1 / std::abs(x / prior.scale),
                              side == TailSide::lower ? TailSide::upper : TailSide::lower);
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    return compute_log_gamma(prior.shape) - prior.shape * std::log(LongDouble{prior.scale});
  }
};
