/// The normal distribution. A half-normal is truncated at its mean.
struct NormalFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {
        {"normal", {"mean", "+sd"}, [](PriorArguments a) { return Prior{.location = a[0], .scale = a[1]}; }},
        {"half_normal", {"+sd"}, [](PriorArguments a) { return Prior{.scale = a[0], .lower = 0}; }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return Neg(p.half * p.compute_squared_z_score(x));
  }
  static double compute_score(const Prior& prior, double x) {
    return -prior.standardize_value(x) / prior.scale;
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    return compute_normal_tail((x - prior.location) / prior.scale, side);
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    return std::log(LongDouble{prior.scale}) + kLogTwoPi / 2;
  }
};
