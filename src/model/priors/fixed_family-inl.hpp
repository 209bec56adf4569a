/// A point mass at `location`. The key `fixed` selects it, so it has no definition.
struct FixedFamily : FlatFamily {
  static std::vector<PriorDefinition> list_definitions() { return {}; }
};
