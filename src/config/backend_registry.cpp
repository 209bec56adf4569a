#include "config/backend_registry.hpp"

#include <algorithm>

#include "config/backends/builtin_backend.hpp"
#include "config/backends/library_backend.hpp"
#include "config/backends/source_backend.hpp"
#include "config/backends/stan_backend.hpp"
#include "core/format.hpp"

namespace jaunt {
namespace {

struct BackendRow {
  std::vector<std::string> keys;  ///< The first key selects the back end.
  std::shared_ptr<const ModelBackend> (*read_backend)(const ConfigValue&, const ModelSpecification&);
};

/// `Backend` has a static list_keys(), and a constructor that reads and validates those keys.
template <class Backend>
BackendRow make_backend_row() {
  return {
      Backend::list_keys(),
      [](const ConfigValue& table, const ModelSpecification& model) -> std::shared_ptr<const ModelBackend> {
        return std::make_shared<Backend>(table, model);
      }};
}

std::shared_ptr<const ModelBackend> read_source_backend(const ConfigValue& table,
                                                        const ModelSpecification& model) {
  if (has_stan_source(table)) return std::make_shared<StanBackend>(table, model);
  return std::make_shared<SourceBackend>(table, model);
}

std::vector<BackendRow> list_backend_rows() {
  return {
      {SourceBackend::list_keys(), read_source_backend},
      make_backend_row<LibraryBackend>(),
      make_backend_row<BuiltinBackend>(),
  };
}

std::vector<std::string> list_conflicting_keys(const BackendRow& row) {
  std::vector<std::string> keys = list_backend_keys();
  std::erase_if(keys, [&](const std::string& key) { return std::ranges::contains(row.keys, key); });
  return keys;
}

}  // namespace

std::vector<std::string> list_backend_keys() {
  std::vector<std::string> keys;
  for (const BackendRow& row : list_backend_rows()) keys.append_range(row.keys);
  return keys;
}

std::vector<KeyReplacement> list_backend_key_replacements() {
  std::vector<KeyReplacement> replacements;
  for (const BackendRow& row : list_backend_rows()) {
    for (const std::string& key : list_conflicting_keys(row)) replacements.push_back({row.keys.front(), key});
  }
  return replacements;
}

std::shared_ptr<const ModelBackend> read_model_backend(const ConfigValue& table,
                                                       const ModelSpecification& model) {
  std::vector<std::string> selecting_keys;
  for (const BackendRow& row : list_backend_rows()) {
    const std::string& key = selecting_keys.emplace_back(row.keys.front());
    if (!table.find_member(key)) continue;
    for (const std::string& conflicting_key : list_conflicting_keys(row))
      table.reject_conflicting_keys(key, conflicting_key);
    return row.read_backend(table, model);
  }
  table.throw_input_error(
      format_text("the model requires one of the keys {}", join_text(selecting_keys, ", ")));
}

}  // namespace jaunt
