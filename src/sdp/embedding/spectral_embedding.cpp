#include "sdp/embedding/spectral_embedding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/embedding/fermi_dirac.hpp"
#include "sdp/embedding/kmeans.hpp"
#include "sdp/embedding/subspace_iteration.hpp"
#include "sdp/linalg/chebyshev.hpp"
#include "sdp/linalg/dense_products.hpp"
#include "sdp/linalg/row_order_record.hpp"

namespace jaunt {
namespace {

constexpr double kIdempotencyTolerance = 0.15;
// Computing k eigenvectors costs O(n k^2), so above kMaxSubspaceClusterCount the sketch is cheaper.
constexpr std::size_t kMaxSubspaceClusterCount = 40, kOversamplingCount = 8;
constexpr std::int64_t kMaxRitzStepCount = 16;

// Returns L - 1 = -D^-1/2 A D^-1/2, restricted to the vertices that have edges. Degrees are sums of |weight|,
// as in the signed Laplacian.
DistributedSparseMatrix make_shifted_laplacian(Graph graph, RowOrderSource order_source,
                                               const Communicator& communicator) {
  std::vector<double> sqrt_degrees(graph.get_vertex_count());
  std::vector<bool> has_edges(graph.get_vertex_count());
  for (std::size_t v = 0; v < sqrt_degrees.size(); ++v) {
    for (auto e = graph.row_offsets[v]; e < graph.row_offsets[v + 1]; ++e)
      sqrt_degrees[v] += std::abs(graph.weights[e]);
    has_edges[v] = sqrt_degrees[v] > 0;
    sqrt_degrees[v] = std::sqrt(sqrt_degrees[v]);
  }
  for (std::size_t v = 0; v < sqrt_degrees.size(); ++v) {
    for (auto e = graph.row_offsets[v]; e < graph.row_offsets[v + 1]; ++e)
      graph.weights[e] /= -sqrt_degrees[v] * sqrt_degrees[graph.neighbors[e]];
  }
  return {graph, order_rows(graph, has_edges, false, std::move(order_source)), communicator};
}

void validate_embedding_options(const EmbeddingOptions& options, std::size_t vertex_count) {
  if (options.cluster_count < 1 || options.cluster_count > std::min(vertex_count, kMaxClusterCount)) {
    throw InputError(
        format_text("the number of clusters must be from 1 to {}, and at most the vertex count {}, got {}",
                    kMaxClusterCount, vertex_count, options.cluster_count));
  }
  if (options.dimension && (*options.dimension < 1 || *options.dimension > kMaxColumnCount)) {
    throw InputError(
        format_text("dimension must be from 1 to {}, got {}", kMaxColumnCount, *options.dimension));
  }
  SdpOptions{.beta = options.beta}.validate_ranges();
}

}  // namespace

struct SpectralEmbedding::State {
  // Checkpoints store the numeric value. subspace_iteration runs first, if at all, and is followed by
  // moment_estimation or clustering.
  enum class Phase { moment_estimation, filtering, clustering, subspace_iteration };

  State(Graph graph, RowOrderSource order_source, const EmbeddingOptions& input_options,
        const Communicator& communicator)
      : options(input_options),
        vertex_count(broadcast_value(communicator, graph.get_vertex_count())),
        edge_count(broadcast_value(communicator, graph.get_edge_count())),
        key(options.seed),
        a(make_shifted_laplacian(std::move(graph), std::move(order_source), communicator)),
        cluster_count(std::min(options.cluster_count, a.get_global_row_count())),
        dimension(pad_to_lanes(options.dimension.value_or(cluster_count <= 16    ? 32
                                                          : cluster_count <= 256 ? 64
                                                                                 : 128))) {
    const std::size_t block_size = pad_to_lanes(cluster_count + kOversamplingCount);
    if (!options.beta && cluster_count <= std::min(kMaxSubspaceClusterCount, dimension) &&
        a.get_component_count() <= cluster_count && a.get_global_row_count() >= 10 * block_size) {
      sketch = a.draw_normal_matrix<float>(block_size, key["subspace"]);
    } else {
      start_moment_estimation();
    }
  }

  // A few eigenvectors followed by a spectral gap are faster to compute than X, which tends to their
  // projector at high beta.
  void run_subspace_step() {
    RitzStep ritz = improve_subspace(a, std::move(sketch), cutoff, cluster_count);
    sketch = {};
    if (ritz.status == RitzStep::Status::separated) return accept_eigenvectors(ritz);
    if (ritz.status == RitzStep::Status::unrecoverable || ++ritz_step_count == kMaxRitzStepCount)
      return start_moment_estimation();
    sketch = std::move(ritz.ritz_vectors);
    cutoff = ritz.ritz_values.back();
  }

  void accept_eigenvectors(const RitzStep& ritz) {
    sketch = a.make_dense_matrix<float>(dimension);
    for (std::size_t i = 0; i < a.get_local_row_count(); ++i)
      std::copy_n(ritz.ritz_vectors[i], cluster_count, sketch[i]);
    const double last_included_eigenvalue = ritz.ritz_values[cluster_count - 1],
                 first_excluded_eigenvalue = ritz.ritz_values[cluster_count];
    fermi = {.beta = 2 * std::log(1000 * static_cast<double>(a.get_global_row_count())) /
                     (first_excluded_eigenvalue - last_included_eigenvalue),
             .mu = (last_included_eigenvalue + first_excluded_eigenvalue) / 2,
             .idempotency_error = 0};
    is_converged = true;
    start_clustering();
  }

  void start_moment_estimation() {
    phase = Phase::moment_estimation;
    // The standard error of the trace estimate is about sqrt(2 k / probe count), which is relatively largest
    // for small k.
    start_recurrence(a.draw_normal_matrix<float>(cluster_count <= 16   ? 64
                                                 : cluster_count <= 64 ? 32
                                                                       : 16,
                                                 key["moments"]));
    const RowMajorMatrix<float>& z = recurrence->get_current_term();
    std::vector<double> squared_norms(a.get_local_row_count());
    for (std::size_t i = 0; i < squared_norms.size(); ++i) {
      for (const double value : std::span(z[i], z.get_column_count())) squared_norms[i] += value * value;
    }
    moments = {sum_reproducibly(a.get_communicator(), squared_norms) /
               static_cast<double>(z.get_column_count())};
  }

  // A path graph of n vertices, which has nearly the smallest eigenvalue spacing, needs a polynomial degree
  // of several times n.
  std::size_t get_max_degree() const {
    return std::clamp<std::size_t>(32 * a.get_global_row_count(), 256, 4096);
  }

  void start_recurrence(RowMajorMatrix<float> z) {
    recurrence.emplace(a, std::span<const double>(), 0, FermiDiracFunction::kRadius, std::move(z));
  }

  // T_(2k - 1) = 2 T_(k - 1) T_k - T_1 and T_2k = 2 T_k^2 - T_0, so each product gives two moments.
  void compute_next_moments() {
    const auto sums = recurrence->advance_degree();
    const auto probe_count = static_cast<double>(recurrence->get_current_term().get_column_count());
    moments.push_back(moments.size() == 1 ? sums[0] / probe_count : 2 * sums[0] / probe_count - moments[1]);
    moments.push_back(2 * sums[1] / probe_count - moments[0]);
    if (recurrence->get_degree() < next_check_degree) return;
    next_check_degree = std::min(get_max_degree(), next_check_degree * 3 / 2);
    is_converged = increase_beta();
    if (!is_converged && recurrence->get_degree() < get_max_degree()) return;
    recurrence.reset();
    start_recurrence(a.draw_normal_matrix<float>(dimension, key["sketch"]));
    for (double& coefficient : series) coefficient /= std::sqrt(static_cast<double>(dimension));
    sketch = scale_matrix(a, recurrence->get_current_term(), series[0]);
    phase = Phase::filtering;
  }

  // Increases beta as far as the moments resolve. Returns true if X meets the convergence criterion.
  bool increase_beta() {
    const SpectralDensity spectrum(moments);
    const auto trace = static_cast<double>(cluster_count);
    const double max_beta = options.beta.value_or(1e12);
    while (true) {
      const FermiDiracFunction next_fermi =
          spectrum.solve_chemical_potential(std::min(max_beta, std::max(1.0, 1.25 * fermi.beta)), trace);
      auto sqrt_series = next_fermi.compute_sqrt_series(recurrence->get_degree(), trace,
                                                        static_cast<double>(a.get_global_row_count()));
      if (!sqrt_series)
        return has_eigenvalue_tie && !options.beta && recurrence->get_degree() == get_max_degree();
      has_eigenvalue_tie =
          next_fermi.beta > 30 && std::abs(next_fermi.idempotency_error - fermi.idempotency_error) <
                                      0.02 * (1 - next_fermi.idempotency_error);
      fermi = next_fermi;
      series = std::move(*sqrt_series);
      // Nearly equal eigenvalues may be resolved at a higher beta, but the zero eigenvalues of connected
      // components cannot.
      const bool is_within_tolerance = fermi.idempotency_error <= kIdempotencyTolerance ||
                                       (has_eigenvalue_tie && a.get_component_count() >= cluster_count);
      if (options.beta ? fermi.beta == max_beta : is_within_tolerance) return true;
    }
  }

  void apply_filter_term() {
    recurrence->advance_degree(series[recurrence->get_degree() + 1], sketch);
    if (recurrence->get_degree() + 1 == series.size()) start_clustering();
  }

  void start_clustering() {
    recurrence.reset();
    clustering.emplace(a, sketch, cluster_count, key["clusters"]);
    phase = Phase::clustering;
  }

  EmbeddingOptions options;
  std::size_t vertex_count, edge_count;
  RandomKey key;
  DistributedSparseMatrix a;
  std::size_t cluster_count, dimension, next_check_degree = 12;
  Phase phase = Phase::subspace_iteration;
  double cutoff = 1;
  std::int64_t ritz_step_count = 0;
  std::optional<ChebyshevRecurrence> recurrence;
  std::vector<double> moments, series;
  FermiDiracFunction fermi;
  bool is_converged = false;
  // The last increase of beta did not change X, as when the k-th eigenvalue is repeated.
  bool has_eigenvalue_tie = false;
  RowMajorMatrix<float> sketch;
  std::optional<KMeans> clustering;
};

SpectralEmbedding::SpectralEmbedding(Graph graph, const EmbeddingOptions& options,
                                     const Communicator& communicator)
    : graph_(communicator.is_root() ? std::move(graph) : Graph()),
      options_(options),
      communicator_(communicator) {
  validate_embedding_options(options, broadcast_value(communicator, graph_.get_vertex_count()));
}

SpectralEmbedding::~SpectralEmbedding() = default;

SpectralEmbedding::State& SpectralEmbedding::get_state(RowOrderSource order_source) const {
  if (!state_)
    state_ =
        std::make_unique<State>(std::exchange(graph_, {}), std::move(order_source), options_, communicator_);
  return *state_;
}

bool SpectralEmbedding::is_finished() const {
  return state_ && (state_->cluster_count == 0 || (state_->clustering && state_->clustering->is_finished()));
}

void SpectralEmbedding::step() {
  State& state = get_state();
  if (is_finished()) return;
  switch (state.phase) {
    case State::Phase::subspace_iteration:
      return state.run_subspace_step();
    case State::Phase::moment_estimation:
      return state.compute_next_moments();
    case State::Phase::filtering:
      return state.apply_filter_term();
    case State::Phase::clustering:
      return state.clustering->step();
  }
}

SdpProgress SpectralEmbedding::get_progress() const {
  if (!state_) return {"ordering", ""};
  const State& state = *state_;
  if (state.clustering)
    return {"clustering", format_text("iteration {}", state.clustering->get_step_count())};
  if (state.phase == State::Phase::subspace_iteration)
    return {"finding eigenvectors", format_text("iteration {}", state.ritz_step_count)};
  if (state.phase == State::Phase::filtering)
    return {"filtering", format_text("term {} of {}", state.recurrence->get_degree(), state.series.size())};
  return {"estimating the spectrum",
          format_text("{} moments, beta {:.3g}", state.moments.size(), state.fermi.beta)};
}

EmbeddingResult SpectralEmbedding::get_result() const {
  const State& state = get_state();
  EmbeddingResult result{.is_converged = is_finished() && (state.is_converged || state.cluster_count == 0),
                         .vertex_count = state.vertex_count,
                         .edge_count = state.edge_count,
                         .cluster_count = state.options.cluster_count,
                         .dimension = state.dimension,
                         .isolated_vertex_count = state.vertex_count - state.a.get_global_row_count(),
                         .component_count = state.a.get_component_count(),
                         .beta = state.fermi.beta,
                         .mu = state.fermi.mu,
                         .idempotency_error = state.fermi.idempotency_error,
                         .labels = {},
                         .cluster_sizes = {}};
  if (!is_finished()) return result;
  std::vector<std::int32_t> local_labels =
      state.clustering ? state.clustering->compute_labels() : std::vector<std::int32_t>();
  for (std::int32_t& label : local_labels) ++label;  // Label 0 is reserved for the isolated vertices.
  result.labels = state.a.gather_by_vertex(local_labels);
  std::vector<std::int32_t> label_map(state.cluster_count + 1, -1);
  result.cluster_sizes.resize(result.cluster_count);
  std::int32_t next_label = 0;
  for (const std::int32_t label : result.labels) {
    if (label > 0 && label_map[label] < 0) label_map[label] = next_label++;
  }
  for (std::int32_t& label : result.labels) {
    label = label > 0 ? label_map[label] : next_label < std::ssize(result.cluster_sizes) ? next_label++ : 0;
    ++result.cluster_sizes[label];
  }
  return result;
}

std::vector<float> SpectralEmbedding::gather_coordinates() const {
  const State& state = *state_;
  return state.a.gather_by_vertex(std::vector(state.sketch[0], state.sketch[state.a.get_local_row_count()]),
                                  state.dimension);
}

void SpectralEmbedding::serialize(Archive& archive) {
  State& state = archive.is_loading() ? get_state(load_row_order(archive, communicator_)) : get_state();
  if (!archive.is_loading()) save_row_order(archive, state.a);
  archive("phase", state.phase);
  archive("next_look", state.next_check_degree);
  archive("moments", state.moments);
  archive("series", state.series);
  archive("beta", state.fermi.beta);
  archive("mu", state.fermi.mu);
  archive("blur", state.fermi.idempotency_error);
  archive("sharp", state.is_converged);
  archive("tied", state.has_eigenvalue_tie);
  state.a.serialize_matrix(archive, "sketch", state.sketch);
  if (state.phase == State::Phase::subspace_iteration) {
    archive("cutoff", state.cutoff);
    archive("ritz_steps", state.ritz_step_count);
  } else if (state.phase == State::Phase::clustering) {
    if (archive.is_loading()) state.start_clustering();
    archive("clustering", *state.clustering);
  } else {
    if (archive.is_loading()) state.start_recurrence({});
    archive("terms", *state.recurrence);
  }
}

}  // namespace jaunt
