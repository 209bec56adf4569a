/// The density 1 / x.
struct LogUniformFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {
        {"log_uniform", {"+a", "+b"}, [](PriorArguments a) { return Prior{.lower = a[0], .upper = a[1]}; }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& /*p*/, V x) {
    return Neg(compute_log(x));
  }
  static double compute_score(const Prior& /*prior*/, double x) { return -1 / x; }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    return std::log(std::log1p((LongDouble{prior.upper} - prior.lower) / prior.lower));
  }
};
