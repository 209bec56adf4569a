/// Student's t with `shape` degrees of freedom. The Cauchy distribution has one.
struct StudentTFamily : FamilyDefaults {
  static constexpr double kMaxStandardizedValue = 1e140;  // The log density squares it.

  static std::vector<PriorDefinition> list_definitions() {
    return {{"cauchy",
             {"location", "+scale"},
             [](PriorArguments a) { return Prior{.location = a[0], .scale = a[1]}; }},
            {"half_cauchy", {"+scale"}, [](PriorArguments a) { return Prior{.scale = a[0], .lower = 0}; }},
            {"student_t", {"+dof", "location", "+scale"}, [](PriorArguments a) {
               return Prior{.location = a[1], .scale = a[2], .shape = a[0]};
             }}};
  }
  template <class V>
  [[gnu::always_inline]] static V compute_log_density(const auto& p, V x) {
    return Neg(p.half * (p.shape + p.one)) * compute_log(p.one + p.compute_squared_z_score(x) / p.shape);
  }
  static double compute_score(const Prior& prior, double x) {
    const double t = prior.standardize_value(x);
    return -(prior.shape + 1) * t / (prior.shape + square(t)) / prior.scale;
  }
  static LongDouble compute_tail_probability(const Prior& prior, LongDouble x, TailSide side) {
    const LongDouble dof = prior.shape, t = (x - prior.location) / prior.scale;
    const LongDouble outer_tail =
        t * t < dof ? compute_beta_tail(0.5, dof / 2, t * t / (dof + t * t), TailSide::upper) / 2
                    : compute_beta_tail(dof / 2, 0.5, dof / (dof + t * t), TailSide::lower) / 2;
    return (t < 0) == (side == TailSide::lower) ? outer_tail : 1 - outer_tail;
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    const LongDouble dof = prior.shape;
    return std::log(LongDouble{prior.scale}) + std::log(dof * std::numbers::pi) / 2 +
           compute_log_gamma(dof / 2) - compute_log_gamma((dof + 1) / 2);
  }
};
