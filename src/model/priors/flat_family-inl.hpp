/// The improper density 1.
struct FlatFamily : FamilyDefaults {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"flat", {}, [](PriorArguments) { return Prior{}; }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V /*x*/) {
    return p.zero;
  }
  static double compute_score(const Prior& /*prior*/, double /*x*/) { return 0; }
  static LongDouble compute_log_normalizer(const Prior& /*prior*/) { return 0; }
};
