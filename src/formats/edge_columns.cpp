#include "formats/edge_columns.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "core/format.hpp"
#include "core/text.hpp"

namespace jaunt {
namespace {

// Names as normalize_column_name returns them, each between spaces.
constexpr std::string_view kSourceAliases =
    " source src from fromnodeid fromnode fromid sourceid start tail origin u i node1 nodea vertex1 id1 v1 ";
constexpr std::string_view kTargetAliases =
    " target dst dest destination to tonodeid tonode toid targetid end head v j node2 nodeb vertex2 id2 v2 ";
constexpr std::string_view kWeightAliases = " weight weights w wt value cost capacity strength ";
constexpr std::string_view kMeasureAliases =
    " score count freq frequency similarity correlation corr affinity distance dist length coupling rating "
    "amount flow intensity confidence probability gewicht poids peso ";
constexpr std::string_view kIndexAliases = " index unnamed:0 rowid rowname rownames edgeid ";
constexpr std::string_view kTimeAliases = " timestamp ts date datetime year unixtime createdat updatedat ";
constexpr std::string_view kCategoryAliases =
    " id key type kind label class category group layer color colour directed month day ";
constexpr double kMinUnixTime = 1e8;

std::string normalize_column_name(std::string_view name) {
  std::string key = to_lower_case(name);
  std::erase_if(key, [](char character) { return std::string_view("_ -.").contains(character); });
  return key;
}

bool matches_column_alias(std::string_view name, std::string_view aliases) {
  const std::string key = normalize_column_name(name);
  return !key.empty() && aliases.contains(' ' + key + ' ');
}

/// Returns 0 for the most certain name of a weight column, more for less certain ones, and nullopt for
/// others.
std::optional<int> rank_weight_name(std::string_view name) {
  const std::string key = normalize_column_name(name);
  if (key == "weight") return 0;
  if (matches_column_alias(name, kWeightAliases)) return 1;
  if (key.contains("weight")) return 2;
  if (matches_column_alias(name, kMeasureAliases) || key.ends_with("score")) return 3;
  return std::nullopt;
}

bool is_index_column(const EdgeColumn& column) {
  return column.name.empty() || matches_column_alias(column.name, kIndexAliases);
}

/// A column named "time" may hold durations, which are weights.
bool is_timestamp_column(const EdgeColumn& column) {
  const std::string key = normalize_column_name(column.name);
  return matches_column_alias(key, kTimeAliases) || key.contains("timestamp") ||
         ((key == "t" || key == "epoch" || key.contains("time")) && column.first_value >= kMinUnixTime);
}

bool is_metadata_column(const EdgeColumn& column) {
  const std::string name = to_lower_case(column.name);
  return is_timestamp_column(column) || matches_column_alias(name, kIndexAliases) ||
         matches_column_alias(name, kCategoryAliases) ||
         std::ranges::any_of(std::initializer_list<std::string_view>{"_id", "_type", "_date", "_year"},
                             [&](std::string_view suffix) { return name.ends_with(suffix); });
}

std::vector<std::size_t> filter_columns(std::span<const EdgeColumn> columns, const auto& predicate) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (predicate(i)) indices.push_back(i);
  }
  return indices;
}

}  // namespace

bool is_weight_name(std::string_view name) { return rank_weight_name(name).has_value(); }

bool is_endpoint_name_pair(std::string_view first_name, std::string_view second_name) {
  const std::string first = normalize_column_name(first_name), second = normalize_column_name(second_name);
  using Affixes = std::pair<std::string_view, std::string_view>;
  for (const auto& [source, target] :
       {Affixes{"1", "2"}, {"a", "b"}, {"from", "to"}, {"source", "target"}, {"src", "dst"}}) {
    if (first.size() < source.size() + 2) continue;
    const std::size_t stem_length = first.size() - source.size();
    if (first.ends_with(source) && second == first.substr(0, stem_length).append(target)) return true;
    if (source.size() > 1 && first.starts_with(source) &&
        second == std::string(target) + first.substr(source.size()))
      return true;
  }
  return false;
}

std::optional<EndpointColumns> find_named_endpoints(std::span<const EdgeColumn> columns) {
  const auto find_aliases = [&](std::string_view aliases) {
    return filter_columns(columns,
                          [&](std::size_t i) { return matches_column_alias(columns[i].name, aliases); });
  };
  const auto sources = find_aliases(kSourceAliases), targets = find_aliases(kTargetAliases);
  if (sources.empty() || targets.empty()) return std::nullopt;
  return EndpointColumns{sources.front(), targets.front()};
}

std::optional<EndpointColumns> select_endpoints(std::span<const EdgeColumn> columns) {
  if (const auto endpoints = find_named_endpoints(columns)) return endpoints;
  for (std::size_t i = 0; i + 1 < columns.size(); ++i) {
    if (is_endpoint_name_pair(columns[i].name, columns[i + 1].name)) return EndpointColumns{i, i + 1};
  }
  auto candidates = filter_columns(columns, [&](std::size_t i) {
    return !(columns[i].is_numeric && is_weight_name(columns[i].name)) && !is_timestamp_column(columns[i]);
  });
  const bool has_index = candidates.size() > 2 && candidates.front() == 0 && is_index_column(columns[0]);
  if (has_index) candidates.erase(candidates.begin());
  const std::size_t data_column_count = columns.size() - (has_index ? 1 : 0);
  if (candidates.size() == 2 || (candidates.size() == 3 && data_column_count == 3))
    return EndpointColumns{candidates[0], candidates[1]};
  return columns.size() <= 3 ? std::optional(EndpointColumns{0, 1}) : std::nullopt;
}

std::expected<std::optional<std::size_t>, std::string> select_weight_column(
    std::span<const EdgeColumn> columns, std::optional<EndpointColumns> endpoints) {
  const auto is_endpoint = [&](std::size_t i) {
    return endpoints && (i == endpoints->first || i == endpoints->second);
  };
  const auto make_error = [&](const std::vector<std::size_t>& indices) {
    const auto quote_name = [&](std::size_t i) { return quote_text(columns[i].name); };
    return std::unexpected(format_text(
        "{} may hold the edge weights; rename the weights to \"weight\", or remove {} for an unweighted "
        "graph",
        join_text(indices | std::views::transform(quote_name), " or "), indices.size() == 1 ? "it" : "them"));
  };
  for (int rank = 0; rank <= 3; ++rank) {
    const bool is_alias = rank <= 1;  // Non-numeric values under such a name are errors.
    const auto matches = filter_columns(columns, [&](std::size_t i) {
      return !is_endpoint(i) && rank_weight_name(columns[i].name) == rank &&
             (is_alias || columns[i].is_numeric);
    });
    if (matches.size() > 1 && !is_alias) return make_error(matches);
    if (!matches.empty()) return matches.front();
  }
  // Without a known name, only the position identifies the weights: U V W, after an optional index.
  const std::size_t first_column = endpoints && !is_endpoint(0) && is_index_column(columns[0]) ? 1 : 0;
  const bool is_triple = endpoints && columns.size() == first_column + 3 && !is_endpoint(columns.size() - 1);
  const auto candidates = filter_columns(columns, [&](std::size_t i) {
    return i >= first_column && !is_endpoint(i) && columns[i].is_numeric && !is_metadata_column(columns[i]) &&
           (is_triple || !columns[i].is_row_counter);
  });
  if (candidates.empty()) return std::nullopt;
  if (is_triple) return candidates.front();
  return make_error(candidates);
}

}  // namespace jaunt
