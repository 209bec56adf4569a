#include "model/transforms/parameter_space.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/priors/parameter_layout.hpp"
#include "model/priors/prior_hierarchy.hpp"
#include "model/transforms/bijector.hpp"
#include "model/transforms/hierarchy_check.hpp"

namespace jaunt {

struct ParameterSpace::Impl {
  /// A block's bijector, and the number of elements of x that it writes.
  struct BlockBijector {
    std::shared_ptr<const Bijector> bijector;
    int element_count = 1;
  };

  /// Consecutive blocks of one parameter whose priors have the same arguments.
  struct BlockGroup {
    std::size_t first_block = 0, end_block = 0;
    const ConditionalPrior* prior = nullptr;  ///< Null if the arguments are constants.
    int element_offset = 0;                   ///< The index of the first block's element in its parameter.
    bool is_parent = false;                   ///< Whether another prior refers to the parameter.
  };

  /// Consecutive scalars for which x is linear in z under `transform`, and the log prior is -z^2 / 2 or
  /// constant. Large models consist mostly of these, and their gradients need no call for each block.
  struct LinearRun {
    std::size_t end_block = 0;
    TransformKind transform = TransformKind::identity;
    double scale = 1;  ///< dx / dz
  };

  /// Pulls back the gradient of the blocks from `block_index` that are a LinearRun in `parameterization`.
  /// Returns the index of the next block.
  std::size_t pull_back_linear_run(const Parameterization& parameterization, std::size_t block_index,
                                   std::span<const double> z, std::span<const double> gradient_x,
                                   std::span<double> gradient_z) const;

  void add_parameter(const ParameterLayout::Entry& entry, const ConditionalPrior* conditional_prior,
                     const Points& start);
  void add_parameters(const Points& start);
  void add_block(const Prior& prior, int first_element, int coordinate_count, BlockBijector block_bijector);

  /// Reduces the branch cut modulo the period.
  BijectorOptions get_bijector_options(const Parameterization& parameterization,
                                       std::size_t block_index) const {
    const ParameterBlock& block = blocks[block_index];
    if (block.period == 0) return {parameterization.transforms[block.first_coordinate]};
    const double lower = lower_bounds[block.first_coordinate],
                 branch_cut = parameterization.branch_cuts[block.first_coordinate];
    return {parameterization.transforms[block.first_coordinate],
            branch_cut - block.period * std::floor((branch_cut - lower) / block.period)};
  }

  /// Calls callback(block, block_bijector, options) for each block of `group`. `x` has the values of its
  /// parents.
  void for_each_block(const BlockGroup& group, const Parameterization& parameterization,
                      MatrixView<const double> x, const auto& callback) const {
    const MatrixView<const double> arguments = group.prior != nullptr
                                                   ? group.prior->evaluate_arguments(x, group.element_offset)
                                                   : MatrixView<const double>();
    for (std::size_t block_index = group.first_block; block_index < group.end_block; ++block_index) {
      BijectorOptions options = get_bijector_options(parameterization, block_index);
      options.arguments = arguments;
      callback(blocks[block_index], bijectors[block_index], options);
    }
  }

  MatrixView<const double> compute_parent_values(const Parameterization& parameterization,
                                                 std::span<const double> z) const;

  std::vector<Parameter> parameters;
  ParameterLayout layout;
  std::vector<ParameterBlock> blocks;
  std::vector<BlockBijector> bijectors;               ///< One for each block.
  std::vector<LinearRun> linear_runs;                 ///< For each block, the run from it. It may be empty.
  std::vector<BlockGroup> groups;                     ///< Parents first.
  std::vector<ConditionalEntry> conditional_entries;  ///< Parents first.
  std::vector<double> lower_bounds;  ///< Per coordinate: the lower bound if periodic, otherwise 0.
  std::vector<int> free_elements;
  std::vector<std::pair<int, double>> fixed_values;
  bool has_flat_prior = false;
};

namespace {

std::vector<double> extract_start_values(const Points& start, int first_element, int size) {
  std::vector<double> values;
  for (const auto& point : start)
    values.insert(values.end(), &point[first_element], &point[first_element] + size);
  return values;
}

}  // namespace

void ParameterSpace::Impl::add_block(const Prior& prior, int first_element, int coordinate_count,
                                     BlockBijector block_bijector) {
  ParameterBlock block{static_cast<int>(lower_bounds.size()),
                       coordinate_count,
                       first_element,
                       {TransformKind::normal_score, TransformKind::identity}};
  if (prior.periodic) {
    block.period = prior.upper - prior.lower;
  } else if (prior.lower >= 0 && prior.family != PriorFamily::dirichlet) {
    block.allowed_transforms.push_back(TransformKind::log);
  }
  lower_bounds.insert(lower_bounds.end(), coordinate_count, prior.periodic ? prior.lower : 0);
  for (int i = 0; i < block_bijector.element_count; ++i) free_elements.push_back(first_element + i);
  blocks.push_back(block);
  linear_runs.emplace_back();
  bijectors.push_back(std::move(block_bijector));
}

void ParameterSpace::Impl::add_parameter(const ParameterLayout::Entry& entry,
                                         const ConditionalPrior* conditional_prior, const Points& start) try {
  const auto& [parameter, prior, first_element, size] = entry;
  const bool is_flat = prior.family == PriorFamily::flat;
  if (is_flat && start.empty())
    throw InputError(
        "a flat prior requires start, with a value for every parameter, which sets the initial search "
        "region");
  has_flat_prior |= is_flat;
  if (prior.family == PriorFamily::fixed) {
    for (int i = 0; i < size; ++i) fixed_values.emplace_back(first_element + i, prior.location);
  } else if (conditional_prior != nullptr) {
    const int block_size = parameter.ordered ? size : 1;
    const std::shared_ptr<const Bijector> bijector =
        make_conditional_bijector(*conditional_prior, block_size);
    for (int i = first_element; i < first_element + size; i += block_size) {
      add_block(prior, i, block_size, {bijector, block_size});
      std::erase(blocks.back().allowed_transforms, TransformKind::log);
    }
  } else if (prior.family == PriorFamily::dirichlet) {
    add_block(prior, first_element, size - 1, {make_simplex_bijector(prior, size), size});
  } else if (parameter.ordered && size > 1) {
    add_block(prior, first_element, size,
              {make_ordered_bijector(prior, size, extract_start_values(start, first_element, size)), size});
  } else {
    std::shared_ptr<const Bijector> bijector;
    for (int i = first_element; i < first_element + size; ++i) {
      if (is_flat || !bijector) bijector = make_scalar_bijector(prior, extract_start_values(start, i, 1));
      add_block(prior, i, 1, {bijector});
    }
    if (std::isinf(prior.lower) && std::isinf(prior.upper) &&
        (is_flat || prior.family == PriorFamily::normal))
      std::fill_n(linear_runs.rbegin(), size,
                  is_flat ? LinearRun{blocks.size()}
                          : LinearRun{blocks.size(), TransformKind::normal_score, prior.scale});
  }
} catch (const InputError& error) {
  throw InputError(format_text("parameter {}: {}", quote_text(entry.parameter.name), error.what()));
}

void ParameterSpace::Impl::add_parameters(const Points& start) {
  const std::vector<ParameterLayout::Entry>& entries = layout.get_entries();
  const PriorHierarchy hierarchy(layout);
  const std::vector<std::size_t> order = hierarchy.sort_topologically();
  std::vector<const ConditionalPrior*> conditional_priors(entries.size());
  std::vector<bool> is_parent(entries.size());
  for (const std::size_t index : order) {
    if (auto prior = hierarchy.bind_prior(index))
      conditional_entries.push_back({&entries[index], std::move(*prior)});
    for (const std::size_t parent : hierarchy.list_parents(index)) is_parent[parent] = true;
  }
  for (const ConditionalEntry& conditional : conditional_entries)
    conditional_priors[conditional.entry - entries.data()] = &conditional.prior;
  std::vector<std::size_t> first_blocks = {0};
  for (std::size_t index = 0; index < entries.size(); ++index) {
    add_parameter(entries[index], conditional_priors[index], start);
    first_blocks.push_back(blocks.size());
  }
  if (conditional_entries.empty()) return groups.push_back({0, blocks.size()});
  for (const std::size_t index : order) {
    const ConditionalPrior* prior = conditional_priors[index];
    const std::size_t first_block = first_blocks[index], end_block = first_blocks[index + 1];
    const std::size_t group_size = prior != nullptr && prior->is_elementwise() ? 1 : end_block - first_block;
    for (std::size_t block = first_block; block < end_block; block += group_size)
      groups.push_back(
          {block, block + group_size, prior, static_cast<int>(block - first_block), is_parent[index]});
  }
}

std::size_t ParameterSpace::Impl::pull_back_linear_run(const Parameterization& parameterization,
                                                       std::size_t block_index, std::span<const double> z,
                                                       std::span<const double> gradient_x,
                                                       std::span<double> gradient_z) const {
  const auto [end_block, transform, scale] = linear_runs[block_index];
  for (int r = blocks[block_index].first_coordinate, element = blocks[block_index].first_element;
       block_index < end_block && parameterization.transforms[r] == transform; ++block_index, ++r, ++element)
    gradient_z[r] =
        transform == TransformKind::identity ? gradient_x[element] : gradient_x[element] * scale - z[r];
  return block_index;
}

/// Returns x as one column, in which only the parents are set. It is valid until this thread's next call.
MatrixView<const double> ParameterSpace::Impl::compute_parent_values(const Parameterization& parameterization,
                                                                     std::span<const double> z) const {
  thread_local std::vector<double> values;
  thread_local PaddedMatrix<double> block_z, block_x;
  values.resize(layout.get_names().size());
  const MatrixView<const double> x{values.data(), static_cast<int>(values.size()), 1, 1};
  for (const BlockGroup& group : groups | std::views::filter(&BlockGroup::is_parent)) {
    for_each_block(group, parameterization, x,
                   [&](const ParameterBlock& block, const BlockBijector& block_bijector,
                       const BijectorOptions& options) {
                     std::array<double, kLanes> log_prior{};
                     block_z.reshape(block.coordinate_count, 1);
                     block_x.reshape(block_bijector.element_count, 1);
                     for (int r = 0; r < block.coordinate_count; ++r)
                       std::fill_n(block_z[r], kLanes, z[block.first_coordinate + r]);
                     block_bijector.bijector->to_model_space(options, block_z, block_x, log_prior.data());
                     for (int r = 0; r < block_bijector.element_count; ++r)
                       values[block.first_element + r] = block_x[r][0];
                   });
  }
  return x;
}

ParameterSpace::ParameterSpace(const std::vector<Parameter>& parameters, const Points& start) {
  auto impl = std::make_shared<Impl>();
  impl->parameters = PriorHierarchy(ParameterLayout(parameters)).inline_fixed_values();
  impl->layout = ParameterLayout(impl->parameters);
  for (std::size_t i = 0; i < start.size(); ++i) {
    try {
      impl->layout.validate_point(start[i]);
    } catch (const InputError& error) {
      throw InputError(format_text("start point {}: {}", i + 1, error.what()));
    }
  }
  impl->add_parameters(start);
  if (impl->blocks.empty())
    throw InputError(format_text("there is nothing to sample: no parameter has a prior (parameter count {})",
                                 impl->layout.get_entries().size()));
  impl_ = std::move(impl);
  check_conditional_arguments(*this, impl_->conditional_entries);
}

int ParameterSpace::get_dimension() const { return static_cast<int>(impl_->lower_bounds.size()); }
int ParameterSpace::get_element_count() const { return static_cast<int>(get_element_names().size()); }
const std::vector<Parameter>& ParameterSpace::get_parameters() const { return impl_->parameters; }
const std::vector<std::string>& ParameterSpace::get_element_names() const {
  return impl_->layout.get_names();
}
const std::vector<int>& ParameterSpace::get_free_elements() const { return impl_->free_elements; }
const std::vector<ParameterSpace::ParameterBlock>& ParameterSpace::get_blocks() const {
  return impl_->blocks;
}
bool ParameterSpace::has_flat_prior() const { return impl_->has_flat_prior; }

Parameterization ParameterSpace::make_parameterization(TransformKind transform) const {
  return {std::vector(get_dimension(), transform), impl_->lower_bounds};
}

void ParameterSpace::to_model_space(const Parameterization& parameterization, MatrixView<const double> z,
                                    MatrixView<double> x, double* log_prior) const {
  std::fill_n(log_prior, pad_to_lanes(z.column_count), 0.0);
  for (const auto& [element, value] : impl_->fixed_values)
    std::fill_n(x[element], pad_to_lanes(z.column_count), value);
  x.column_count = z.column_count;
  const auto transform_block = [&](const ParameterBlock& block, const Impl::BlockBijector& block_bijector,
                                   const BijectorOptions& options) {
    block_bijector.bijector->to_model_space(
        options, z.slice_rows(block.first_coordinate, block.coordinate_count),
        x.slice_rows(block.first_element, block_bijector.element_count), log_prior);
  };
  for (const Impl::BlockGroup& group : impl_->groups)
    impl_->for_each_block(group, parameterization, x, transform_block);
}

void ParameterSpace::to_sampler_space(const Parameterization& parameterization, MatrixView<const double> x,
                                      MatrixView<double> z, double* log_prior) const {
  thread_local PaddedMatrix<double> scratch;
  const std::size_t padded_count = pad_to_lanes(x.column_count);
  std::fill_n(log_prior, padded_count, 0.0);
  z.column_count = x.column_count;
  const auto transform_block = [&](const ParameterBlock& block, const Impl::BlockBijector& block_bijector,
                                   const BijectorOptions& options) {
    const auto& [bijector, element_count] = block_bijector;
    const MatrixView<const double> block_x = x.slice_rows(block.first_element, element_count);
    const MatrixView<double> block_z = z.slice_rows(block.first_coordinate, block.coordinate_count);
    bijector->to_sampler_space(options, block_x, block_z);
    if (options.transform == TransformKind::identity)
      return bijector->add_log_density(options, block_x, log_prior);
    // Mapping z back reproduces the log prior of to_model_space exactly. The density in x is used only to
    // test whether a point is in the support.
    scratch.reshape(element_count + 1, x.column_count);
    double* log_density_x = scratch[element_count];
    std::fill_n(log_density_x, padded_count, 0.0);
    bijector->add_log_density(options, block_x, log_density_x);
    bijector->to_model_space(options, block_z, scratch.get_view().slice_rows(0, element_count), log_prior);
    for (std::size_t i = 0; i < padded_count; ++i)
      log_prior[i] = log_density_x[i] == -kInfinity ? -kInfinity : log_prior[i];
  };
  for (const Impl::BlockGroup& group : impl_->groups)
    impl_->for_each_block(group, parameterization, x, transform_block);
}

void ParameterSpace::pull_back_gradient(const Parameterization& parameterization, std::span<const double> z,
                                        std::span<const double> gradient_x,
                                        std::span<double> gradient_z) const {
  // The derivative for a parent includes the terms of the priors that depend on it.
  thread_local std::vector<double> total_gradient_x;
  MatrixView<const double> x;
  if (!impl_->conditional_entries.empty()) {
    x = impl_->compute_parent_values(parameterization, z);
    total_gradient_x.assign_range(gradient_x);
    gradient_x = total_gradient_x;
  }
  for (const Impl::BlockGroup& group : impl_->groups | std::views::reverse) {
    std::array<double, ConditionalPrior::kArgumentCount> argument_gradients{};
    const auto pull_back_block = [&](const ParameterBlock& block, const Impl::BlockBijector& block_bijector,
                                     BijectorOptions& options) {
      options.argument_gradients = argument_gradients.data();
      block_bijector.bijector->pull_back_gradient(
          options, z.subspan(block.first_coordinate, block.coordinate_count),
          gradient_x.subspan(block.first_element, block_bijector.element_count),
          gradient_z.subspan(block.first_coordinate, block.coordinate_count));
    };
    if (group.prior != nullptr) impl_->for_each_block(group, parameterization, x, pull_back_block);
    for (std::size_t block_index = group.first_block;
         group.prior == nullptr && block_index < group.end_block;) {
      const std::size_t next_index =
          impl_->pull_back_linear_run(parameterization, block_index, z, gradient_x, gradient_z);
      if (next_index == block_index)
        impl_->for_each_block({block_index, block_index + 1}, parameterization, x, pull_back_block);
      block_index = std::max(next_index, block_index + 1);
    }
    for (int a = 0; group.prior != nullptr && a < ConditionalPrior::kArgumentCount; ++a)
      group.prior->arguments[a].add_gradient(x, group.element_offset, argument_gradients[a],
                                             total_gradient_x);
  }
}

std::string ParameterSpace::format_point(std::span<const double> x) const {
  constexpr int kMaxFormattedElementCount = 1000;
  std::string text;
  for (int i = 0; i < std::min(get_element_count(), kMaxFormattedElementCount); ++i)
    text += format_text("{}{} = {}", i == 0 ? "" : ", ", get_element_names()[i], x[i]);
  if (get_element_count() > kMaxFormattedElementCount)
    text += format_text(", and {} more elements", get_element_count() - kMaxFormattedElementCount);
  return text;
}

}  // namespace jaunt
