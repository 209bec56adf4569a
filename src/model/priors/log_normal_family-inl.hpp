/// log(x) is normal. The normalizer is that of the normal distribution.
struct LogNormalFamily : NormalFamily {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"log_normal", {"mean", "+sd"}, [](PriorArguments a) {
               return Prior{.location = a[0], .scale = a[1], .lower = 0};
             }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    const V log_x = compute_log(x);
    return Neg(log_x + p.half * p.compute_squared_z_score(log_x));
  }
  static double compute_score(const Prior& prior, double x) {
    return -(1 + (std::log(x) - prior.location) / square(prior.scale)) / x;
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    return NormalFamily::compute_tail_probability(prior, std::log(x), side);
  }
};
