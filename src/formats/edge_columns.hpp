// The meaning of the column names of an edge list.
#pragma once

#include <expected>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace jaunt {

/// A column or a NetworkX attribute, described by its name and its first values.
struct EdgeColumn {
  std::string name;
  bool is_numeric = false;
  bool is_row_counter = false;  ///< Counts the rows from 0 or 1.
  double first_value = 0;
};

/// The indices of the source column and the target column.
using EndpointColumns = std::pair<std::size_t, std::size_t>;

bool is_weight_name(std::string_view name);

/// Returns whether the names differ only as in gene_a and gene_b, or from_city and to_city.
bool is_endpoint_name_pair(std::string_view first_name, std::string_view second_name);

/// Finds the columns with conventional names such as source and target.
std::optional<EndpointColumns> find_named_endpoints(std::span<const EdgeColumn> columns);

/// Like find_named_endpoints, but also infers the endpoints from the roles of the other columns.
std::optional<EndpointColumns> select_endpoints(std::span<const EdgeColumn> columns);

/// Returns the index of the weight column, nullopt for an unweighted graph, or a message if it is ambiguous.
/// `endpoints` is nullopt if `columns` holds attributes only.
std::expected<std::optional<std::size_t>, std::string> select_weight_column(
    std::span<const EdgeColumn> columns, std::optional<EndpointColumns> endpoints);

}  // namespace jaunt
