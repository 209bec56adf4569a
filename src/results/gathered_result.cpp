#include "results/gathered_result.hpp"

#include "results/result_file.hpp"

namespace jaunt {

GatheredResult read_gathered_result(const std::filesystem::path& path, std::size_t max_draw_count) {
  const ResultFile file(path);
  const std::size_t total_draw_count = file.get_draw_count(), draws_per_walker = file.read_draws_per_walker();
  if (total_draw_count <= std::max(max_draw_count, draws_per_walker))
    return {file.get_record(), file.read_draws(0, total_draw_count), draws_per_walker,
            file.read_mode_history()};

  const std::size_t requested_walker_count = std::max<std::size_t>(max_draw_count / draws_per_walker, 1);
  const std::size_t block_count = std::min<std::size_t>(requested_walker_count, 16);
  const std::size_t block_length = requested_walker_count / block_count * draws_per_walker,
                    stride = total_draw_count / draws_per_walker / block_count * draws_per_walker;
  PaddedMatrix<double> draws(file.read_draws(0, 0).get_row_count(), block_count * block_length);
  for (std::size_t p = 0; p < block_count; ++p) {
    copy_rows(file.read_draws(p * stride, block_length).get_view(),
              draws.get_view().slice_columns(p * block_length, block_length));
  }
  return {file.get_record(), std::move(draws), draws_per_walker, file.read_mode_history()};
}

std::vector<std::string> list_quantity_names(const Summary& summary) {
  std::vector<std::string> names;
  for (const auto* estimates : {&summary.parameters, &summary.derived}) {
    for (const Estimate& estimate : *estimates) names.push_back(estimate.name);
  }
  return names;
}

}  // namespace jaunt
