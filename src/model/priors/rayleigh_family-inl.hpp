/// The density x exp(-(x / scale)^2 / 2).
struct RayleighFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"rayleigh", {"+scale"}, [](PriorArguments a) { return Prior{.scale = a[0], .lower = 0}; }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return compute_log(x) - p.half * p.compute_squared_z_score(x);
  }
  static double compute_score(const Prior& prior, double x) {
    return 1 / x - prior.standardize_value(x) / prior.scale;
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    const LongDouble standardized = x / prior.scale;
    return compute_gamma_tail(1, standardized * standardized / 2, side);
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    return 2 * std::log(LongDouble{prior.scale});
  }
};
