/// A constant density on an interval or a circle.
struct UniformFamily : FlatFamily {
  static std::vector<PriorDefinition> list_definitions() {
    return {{"uniform", {"a", "b"}, [](PriorArguments a) { return Prior{.lower = a[0], .upper = a[1]}; }},
            {"periodic", {"a", "b"}, [](PriorArguments a) {
               return Prior{.lower = a[0], .upper = a[1], .periodic = true};
             }}};
  }
  static LongDouble compute_log_normalizer(const Prior& prior) {
    return std::log(LongDouble{prior.upper} - prior.lower);
  }
};
