// Each split cuts a breadth-first order from a peripheral vertex. Its level sets are nearly the smallest
// vertex separators of a mesh, and a halo exchange costs one row per boundary vertex, not per edge.
#include "sdp/linalg/recursive_bisection.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace jaunt {
namespace {

class RecursiveBisector {
 public:
  RecursiveBisector(const Graph& graph, std::span<std::int32_t> vertices, std::size_t tile_size)
      : graph_(graph),
        vertices_(vertices),
        tile_size_(tile_size),
        tile_count_((vertices.size() + tile_size - 1) / tile_size),
        is_unvisited_(graph.get_vertex_count()),
        is_on_boundary_(graph.get_vertex_count()),
        queue_(vertices.size() + 1),
        previous_queue_(vertices.size() + 1) {}

  /// Bisects part `part_index` of `part_count`, and then its halves.
  void bisect_part(std::size_t part_index, std::size_t part_count) {
    const auto get_first_row = [&](std::size_t half_offset) {
      return std::min(vertices_.size(),
                      tile_count_ * (2 * part_index + half_offset) / (2 * part_count) * tile_size_);
    };
    const std::size_t begin = get_first_row(0), middle = get_first_row(1), end = get_first_row(2);
    if (end - begin <= tile_size_) return;
    split_part(vertices_.subspan(begin, end - begin), middle - begin,
               part_count <= kMaxRefinedPartCount ? kMaxTrialCount : 1);
    bisect_part(2 * part_index, 2 * part_count);
    bisect_part(2 * part_index + 1, 2 * part_count);
  }

 private:
  // Later levels take one search each, which bounds the time of the ordering.
  static constexpr std::size_t kMaxRefinedPartCount = 32;
  static constexpr int kMaxTrialCount = 6;
  static constexpr double kBoundaryImbalanceTolerance = 1.06;

  /// Estimated boundary vertex counts of the two halves, and the queue indices around the split.
  struct Split {
    std::size_t min_boundary_size = 0, max_boundary_size = SIZE_MAX, separator_begin = 0, separator_end = 0;
  };

  // Keeps the trial with the smallest larger boundary, because the busiest rank sets the time of a step. An
  // odd trial starts where the previous one ended, and an even one on its separator, across that direction.
  void split_part(std::span<std::int32_t> part, std::size_t middle, int max_trial_count) {
    Split best;
    std::ranges::copy(part, previous_queue_.begin());
    for (int trial = 0; trial < max_trial_count; ++trial) {
      const std::size_t root_index = trial % 2 == 0 && trial > 0 ? middle : part.size() - 1;
      const Split split =
          search_breadth_first(std::span(previous_queue_).first(part.size()), root_index, middle);
      if (split.max_boundary_size < best.max_boundary_size) {
        best = split;
        std::copy_n(queue_.begin(), part.size(), part.begin());
      }
      std::swap(queue_, previous_queue_);
      if (trial % 2 == 1 && static_cast<double>(best.max_boundary_size) <=
                                kBoundaryImbalanceTolerance * static_cast<double>(best.min_boundary_size))
        break;
    }
    for (std::size_t i = best.separator_begin; i < best.separator_end; ++i) is_on_boundary_[part[i]] = 1;
  }

  // Fills queue_ with the vertices of `part`.
  Split search_breadth_first(std::span<const std::int32_t> part, std::size_t root_index, std::size_t middle) {
    std::uint8_t* const is_unvisited = is_unvisited_.data();
    std::int32_t* const queue = queue_.data();
    const std::uint32_t* const row_offsets = graph_.row_offsets.data();
    const std::int32_t* const neighbors = graph_.neighbors.data();
    for (const std::int32_t vertex : part) is_unvisited[vertex] = 1;
    std::size_t queue_tail = 0, separator_begin = 0, separator_end = middle, unscanned_count = part.size();
    for (std::size_t queue_head = 0; queue_head < part.size(); ++queue_head) {
      if (queue_tail <= middle) separator_begin = queue_head;
      if (queue_head == middle) separator_end = queue_tail;
      if (queue_head == queue_tail) {
        while (is_unvisited[part[root_index]] == 0) root_index = --unscanned_count;
        is_unvisited[queue[queue_tail++] = part[root_index]] = 0;
      }
      const std::int32_t vertex = queue[queue_head];
      for (std::size_t e = row_offsets[vertex], end = row_offsets[vertex + 1]; e < end; ++e) {
        const std::int32_t neighbor = neighbors[e];
        if (is_unvisited[neighbor] == 0) continue;
        is_unvisited[neighbor] = 0;
        queue[queue_tail++] = neighbor;
      }
    }
    const auto count_boundary = [&](std::size_t begin, std::size_t end) {
      std::size_t count = 0;
      for (std::size_t i = begin; i < end; ++i) count += is_on_boundary_[queue[i]];
      return count;
    };
    const std::size_t first_size = count_boundary(0, separator_begin) + middle - separator_begin,
                      second_size = count_boundary(separator_end, part.size()) + separator_end - middle;
    return {std::min(first_size, second_size), std::max(first_size, second_size), separator_begin,
            separator_end};
  }

  const Graph& graph_;
  std::span<std::int32_t> vertices_;
  std::size_t tile_size_, tile_count_;
  std::vector<std::uint8_t> is_unvisited_, is_on_boundary_;  // Indexed by vertex.
  std::vector<std::int32_t> queue_, previous_queue_;
};

}  // namespace

void bisect_recursively(const Graph& graph, std::span<std::int32_t> vertices, std::size_t tile_size) {
  RecursiveBisector(graph, vertices, tile_size).bisect_part(0, 1);
}

}  // namespace jaunt
