#include "proposal/kde/distributed_box_index.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/numbers.hpp"
#include "parallel/record_exchange.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

// The most coordinates that a rank receives at a time, and the number of points per thread in one tree
// traversal.
constexpr std::size_t kChunkCoordinateCount = std::size_t{1} << 21,
                      kTraversalBatchSize = std::size_t{1} << 17;
constexpr std::size_t kRoutingBatchSize = 512;

bool is_column_in_bounds(MatrixView<const double> points, std::size_t column, const double* bounds) {
  for (int r = 0; r < points.row_count; ++r, bounds += 2) {
    if (!(points[r][column] >= bounds[0] && points[r][column] < bounds[1])) return false;
  }
  return true;
}

}  // namespace

DistributedBoxIndex::DistributedBoxIndex(const Communicator& communicator,
                                         std::span<const GaussianComponent> components)
    : communicator_(communicator),
      gaussians_(std::from_range, components | std::views::transform(&GaussianComponent::gaussian)),
      trees_(components.size()) {}

void DistributedBoxIndex::assign_boxes(std::span<const double> records) {
  const std::size_t record_size = get_record_size(get_dimension());
  std::vector<std::vector<std::size_t>> record_indices(trees_.size());
  for (std::size_t i = 0; i < records.size() / record_size; ++i)
    record_indices[static_cast<std::size_t>(records[(i + 1) * record_size - 1])].push_back(i);
  for (std::size_t c = 0; c < trees_.size(); ++c)
    trees_[c].build_tree(get_dimension(), records.data(), record_size, record_indices[c]);
  gather_rank_trees();
}

void DistributedBoxIndex::gather_rank_trees() {
  const std::size_t bound_count = 2 * static_cast<std::size_t>(get_dimension());
  std::vector<double> cells;  // Each is a component index, a rank and the bounds.
  for (std::size_t c = 0; c < trees_.size(); ++c) {
    if (trees_[c].box_count == 0) continue;
    cells.insert(cells.end(), {static_cast<double>(c), static_cast<double>(communicator_.get_rank())});
    cells.append_range(std::span(trees_[c].union_bounds).subspan(bound_count, bound_count));
  }
  cells = communicator_.all_gather(cells);

  rank_trees_.assign(trees_.size(), {});
  for (std::size_t offset = 0; offset < cells.size(); offset += 2 + bound_count) {
    RankTree& tree = rank_trees_[static_cast<std::size_t>(cells[offset])];
    tree.ranks.push_back(static_cast<int>(cells[offset + 1]));
    tree.bounds.append_range(std::span(cells).subspan(offset + 2, bound_count));
  }
  for (auto& [ranks, bounds] : rank_trees_) {
    const std::size_t leaf_count = std::bit_ceil(ranks.size());
    ranks.resize(leaf_count);
    bounds.insert(bounds.begin(), leaf_count * bound_count, 0);
    while (bounds.size() < 2 * leaf_count * bound_count) bounds.insert(bounds.end(), {kInfinity, -kInfinity});
    for (std::size_t node = leaf_count - 1; node > 0; --node) {
      const double *left = &bounds[2 * node * bound_count], *right = left + bound_count;
      for (std::size_t e = 0; e < bound_count; ++e)
        bounds[node * bound_count + e] =
            e % 2 == 0 ? std::min(left[e], right[e]) : std::max(left[e], right[e]);
    }
  }
}

std::vector<std::int64_t> DistributedBoxIndex::sum_containing_weights(MatrixView<const double> z) const {
  const std::size_t chunk_width = kChunkCoordinateCount / z.row_count / communicator_.get_rank_count() + 1;
  const auto max_column_count =
      static_cast<std::size_t>(communicator_.all_reduce_max(static_cast<double>(z.column_count)));
  std::vector<std::int64_t> sums(z.column_count);
  for (std::size_t offset = 0; offset < max_column_count; offset += chunk_width) {
    const std::size_t first_column = std::min(offset, z.column_count);
    const MatrixView<const double> chunk =
        z.slice_columns(first_column, std::min(chunk_width, z.column_count - first_column));
    const std::vector<std::pair<std::size_t, int>> routes = route_points(chunk);
    const RecordExchange exchange(communicator_, std::vector(std::from_range, routes | std::views::values));
    const std::vector<double> points =
        exchange.send_records<double>(z.row_count, [&](std::size_t k, double* point) {
          for (int r = 0; r < z.row_count; ++r) point[r] = chunk[r][routes[k].first];
        });
    const std::vector<std::int64_t> partial_sums = exchange.send_replies(sum_local_weights(points), 1);
    for (std::size_t k = 0; k < routes.size(); ++k) sums[first_column + routes[k].first] += partial_sums[k];
  }
  return sums;
}

std::vector<std::pair<std::size_t, int>> DistributedBoxIndex::route_points(MatrixView<const double> z) const {
  using Routes = std::vector<std::pair<std::size_t, int>>;
  if (communicator_.get_rank_count() == 1)
    return {std::from_range, std::views::zip(std::views::iota(0UZ, z.column_count), std::views::repeat(0))};
  std::vector<Routes> batch_routes(z.column_count / kRoutingBatchSize + 1);
  parallel_for_chunks(
      z.column_count, kRoutingBatchSize, [&](std::size_t first_column, std::size_t point_count) {
        thread_local PaddedMatrix<double> whitened;
        whitened.reshape(z.row_count, point_count);
        Routes& routes = batch_routes[first_column / kRoutingBatchSize];
        for (std::size_t c = 0; c < gaussians_.size(); ++c) {
          const RankTree& tree = rank_trees_[c];
          gaussians_[c].whiten(z.slice_columns(first_column, point_count), whitened);
          const auto visit_node = [&](this const auto& self, std::size_t column, std::size_t node) -> void {
            if (!is_column_in_bounds(whitened, column, &tree.bounds[2 * node * z.row_count])) return;
            if (node >= tree.ranks.size())
              return routes.push_back({first_column + column, tree.ranks[node - tree.ranks.size()]});
            for (const std::size_t child : {2 * node, 2 * node + 1}) self(column, child);
          };
          for (std::size_t column = 0; column < point_count; ++column) visit_node(column, 1);
        }
        std::ranges::sort(routes);
        routes.erase(std::ranges::unique(routes).begin(), routes.end());
      });
  return {std::from_range, batch_routes | std::views::join};
}

std::vector<std::int64_t> DistributedBoxIndex::sum_local_weights(std::span<const double> points) const {
  const int d = get_dimension();
  std::vector<std::int64_t> sums(points.size() / d);
  const std::size_t batch_count =
      (sums.size() / kTraversalBatchSize / get_thread_count() + 1) * get_thread_count();
  parallel_for_chunks(sums.size(), sums.size() / batch_count + 1,
                      [&](std::size_t first_index, std::size_t point_count) {
                        thread_local PaddedMatrix<double> z, batch;
                        z.reshape(d, point_count);
                        batch.reshape(d + 1, point_count);
                        for (int r = 0; r < d; ++r) {
                          for (std::size_t i = 0; i < point_count; ++i)
                            z[r][i] = points[(first_index + i) * d + r];
                        }
                        std::iota(batch[d], batch[d] + point_count, 0.0);
                        for (std::size_t c = 0; c < gaussians_.size(); ++c) {
                          if (trees_[c].box_count == 0) continue;
                          gaussians_[c].whiten(z, batch.get_view().slice_rows(0, d));
                          trees_[c].accumulate_containing_weights(batch, &sums[first_index]);
                        }
                      });
  return sums;
}

}  // namespace jaunt
