#include "storage/hdf5.hpp"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <numeric>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "parallel/mpi.hpp"

namespace jaunt::hdf5 {

std::int64_t check_hdf5_call(std::int64_t return_code) {
  if (return_code >= 0) return return_code;
  std::string cause = "unknown error";
  const auto copy_innermost_error = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, copy_innermost_error, &cause);
  throw RunError("HDF5: " + cause);
}

namespace {

hid_t get_native_type(ElementType type) {
  const hid_t types[] = {H5T_NATIVE_UINT8, H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_FLOAT,
                         H5T_NATIVE_DOUBLE};
  return types[static_cast<int>(type)];
}

Handle make_string_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check_hdf5_call(H5Tset_size(type, H5T_VARIABLE));
  check_hdf5_call(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

std::vector<hsize_t> make_extents(const Shape& shape) { return {shape.begin(), shape.end()}; }

std::size_t count_elements(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

Handle make_dataspace(const Shape& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), make_extents(shape).data(), nullptr));
}

Handle select_hyperslabs(const Shape& shape, std::span<const Hyperslab> hyperslabs) {
  Handle dataspace = make_dataspace(shape);
  check_hdf5_call(H5Sselect_none(dataspace));
  for (const Hyperslab& hyperslab : hyperslabs) {
    if (hyperslab.count.size() != shape.size())
      throw RunError(
          format_text("HDF5: a dataset has {} axes, expected {}", shape.size(), hyperslab.count.size()));
    if (count_elements(hyperslab.count) == 0) continue;
    check_hdf5_call(H5Sselect_hyperslab(dataspace, H5S_SELECT_OR, make_extents(hyperslab.start).data(),
                                        nullptr, make_extents(hyperslab.count).data(), nullptr));
  }
  return dataspace;
}

Handle make_contiguous_dataspace(const Handle& file_selection) {
  return make_dataspace({static_cast<std::size_t>(check_hdf5_call(H5Sget_select_npoints(file_selection)))});
}

Handle select_shard_columns(const Archive::Shard& shard, std::size_t first_column, std::size_t column_count) {
  const auto row_count = static_cast<std::size_t>(shard.row_count);
  const Hyperslab hyperslab{{0, first_column}, {row_count, shard.column_count}};
  return select_hyperslabs({row_count, column_count}, {&hyperslab, 1});
}

// shard.stride may be 0 if the shard has a single row.
Handle select_shard_in_memory(const Archive::Shard& shard) {
  return select_shard_columns(shard, 0, std::max({shard.stride, shard.column_count, std::size_t{1}}));
}

Handle make_transfer_properties(bool is_collective) {
  Handle properties(H5Pcreate(H5P_DATASET_XFER));
  if (is_collective) check_hdf5_call(H5Pset_dxpl_mpio(properties, H5FD_MPIO_COLLECTIVE));
  return properties;
}

Handle make_file_access_properties(const Communicator& communicator) {
  check_hdf5_call(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
  Handle properties(H5Pcreate(H5P_FILE_ACCESS));
  // Disable locking: a file is immutable after its final rename, and many cluster file systems reject HDF5's
  // locks.
  check_hdf5_call(H5Pset_file_locking(properties, false, true));
  // The 1.8 file format has dense attribute storage. Without it an attribute is limited to 64 KiB, which the
  // reference list of a dimension scale exceeds at about 4,000 datasets.
  check_hdf5_call(H5Pset_libver_bounds(properties, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
  if (communicator.get_rank_count() == 1) return properties;
  // A rank that aggregates a collective write holds this many bytes, and as many more that arrive early. Open
  // MPI's default of 32 MiB would be half of that rank's share of a large ensemble.
  constexpr const char* kCollectiveBufferBytes = "8388608";
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "cb_buffer_size", kCollectiveBufferBytes);
  const herr_t status = H5Pset_fapl_mpio(properties, get_native_handle(communicator), hints);
  MPI_Info_free(&hints);
  check_hdf5_call(status);
  return properties;
}

Handle make_utf8_link_properties() {
  Handle properties(H5Pcreate(H5P_LINK_CREATE));
  check_hdf5_call(H5Pset_char_encoding(properties, H5T_CSET_UTF8));
  return properties;
}

// Tracks link creation order, so that readers list group members in that order instead of alphabetically.
Handle make_creation_order_properties(hid_t property_class) {
  Handle properties(H5Pcreate(property_class));
  check_hdf5_call(H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check_hdf5_call(H5Pset_obj_track_times(properties, false));
  return properties;
}

void write_attribute(hid_t node, const std::string& name, hid_t type, const void* value,
                     const Shape& shape = {}) {
  const Handle attribute(
      H5Acreate2(node, name.c_str(), type, make_dataspace(shape), H5P_DEFAULT, H5P_DEFAULT));
  check_hdf5_call(H5Awrite(attribute, type, value));
}

void read_attribute(hid_t node, const std::string& name, hid_t type, void* value) {
  const Handle attribute(H5Aopen(node, name.c_str(), H5P_DEFAULT));
  const hssize_t element_count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)));
  if (element_count != 1) {
    throw RunError(
        format_text("HDF5: the attribute {} is not a scalar: it has {} elements", name, element_count));
  }
  check_hdf5_call(H5Aread(attribute, type, value));
}

}  // namespace

Handle::Handle(std::int64_t id) : id_(check_hdf5_call(id)) {}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() { check_hdf5_call(H5Idec_ref(std::exchange(id_, -1))); }

Node Node::open_read_only(const std::filesystem::path& path) {
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, make_file_access_properties(Communicator::get_self())), false,
          nullptr};
}

Node Node::create_file(const std::filesystem::path& path, WriteLog& write_log) {
  const Handle access_properties = make_file_access_properties(Communicator::get_self());
  return {H5Fcreate(path.c_str(), H5F_ACC_EXCL, make_creation_order_properties(H5P_FILE_CREATE),
                    access_properties),
          false, &write_log};
}

Node Node::open_for_writing(const std::filesystem::path& path, WriteLog& write_log,
                            const Communicator& communicator) {
  return {H5Fopen(path.c_str(), H5F_ACC_RDWR, make_file_access_properties(communicator)),
          communicator.get_rank_count() > 1, &write_log};
}

bool Node::has_signature(const std::filesystem::path& path) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  std::string prefix(kSignature.size(), '\0');
  return std::ifstream(path, std::ios::binary).read(prefix.data(), std::ssize(prefix)) &&
         prefix == kSignature;
}

bool Node::has_child(const std::string& name) const {
  return check_hdf5_call(H5Lexists(handle_, name.c_str(), H5P_DEFAULT)) > 0;
}

Node Node::open_child(const std::string& name) const {
  return {H5Oopen(handle_, name.c_str(), H5P_DEFAULT), is_collective_, write_log_};
}

Node Node::create_group(const std::string& name) const {
  return {H5Gcreate2(handle_, name.c_str(), make_utf8_link_properties(),
                     make_creation_order_properties(H5P_GROUP_CREATE), H5P_DEFAULT),
          false, write_log_};
}

Node Node::create_dataset(const std::string& name, ElementType type, const Shape& shape) const {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  check_hdf5_call(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
  check_hdf5_call(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
  check_hdf5_call(H5Pset_obj_track_times(properties, false));
  return {H5Dcreate2(handle_, name.c_str(), get_native_type(type), make_dataspace(shape),
                     make_utf8_link_properties(), properties, H5P_DEFAULT),
          false, write_log_};
}

Node Node::write_dataset(const std::string& name, ElementType type, const void* values,
                         const Shape& shape) const {
  Node dataset = create_dataset(name, type, shape);
  const Hyperslab full_extent{Shape(shape.size()), shape};
  dataset.write_values(type, values, {&full_extent, 1});
  return dataset;
}

void Node::set_attribute(const std::string& name, const std::string& text) const {
  const char* characters = text.c_str();
  write_attribute(handle_, name, make_string_type(), static_cast<const void*>(&characters));
}

void Node::set_attribute(const std::string& name, std::int64_t value) const {
  write_attribute(handle_, name, H5T_NATIVE_INT64, &value);
}

bool Node::has_attribute(const std::string& name) const {
  return check_hdf5_call(H5Aexists(handle_, name.c_str())) > 0;
}

std::string Node::read_string_attribute(const std::string& name) const {
  char* characters = nullptr;
  read_attribute(handle_, name, make_string_type(), static_cast<void*>(&characters));
  std::string text = characters != nullptr ? characters : "";
  H5free_memory(characters);
  return text;
}

std::int64_t Node::read_integer_attribute(const std::string& name) const {
  std::int64_t value = 0;
  read_attribute(handle_, name, H5T_NATIVE_INT64, &value);
  return value;
}

Shape Node::get_shape() const {
  const Handle dataspace(H5Dget_space(handle_));
  hsize_t sizes[H5S_MAX_RANK];
  return {sizes, sizes + check_hdf5_call(H5Sget_simple_extent_dims(dataspace, sizes, nullptr))};
}

std::size_t Node::get_element_count() const { return count_elements(get_shape()); }

void Node::read_values(ElementType type, void* values) const {
  if (get_element_count() == 0) return;
  check_hdf5_call(H5Dread(handle_, get_native_type(type), H5S_ALL, H5S_ALL,
                          make_transfer_properties(is_collective_), values));
}

void Node::write_values(ElementType type, const void* values, std::span<const Hyperslab> hyperslabs) const {
  if (get_element_count() == 0) return;
  const Shape shape = get_shape();
  const Handle file_selection = select_hyperslabs(shape, hyperslabs);
  check_hdf5_call(H5Dwrite(handle_, get_native_type(type), make_contiguous_dataspace(file_selection),
                           file_selection, make_transfer_properties(is_collective_), values));
  const auto* bytes = static_cast<const std::byte*>(values);
  for (const auto& [start, count] : hyperslabs) {
    std::size_t first_index = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      first_index = first_index * shape[axis] + start[axis];
    record_write(type, bytes, first_index, count_elements(count));
    bytes += count_elements(count) * Archive::get_element_size(type);
  }
}

void Node::read_values(ElementType type, void* values, std::span<const Hyperslab> hyperslabs) const {
  const Handle file_selection = select_hyperslabs(get_shape(), hyperslabs);
  check_hdf5_call(H5Dread(handle_, get_native_type(type), make_contiguous_dataspace(file_selection),
                          file_selection, make_transfer_properties(is_collective_), values));
}

void Node::write_values(ElementType type, const void* values, const Archive::Shard& shard) const {
  if (get_element_count() == 0) return;
  check_hdf5_call(H5Dwrite(handle_, get_native_type(type), select_shard_in_memory(shard),
                           select_shard_columns(shard, shard.first_column, shard.total_column_count),
                           make_transfer_properties(is_collective_), values));
  if (shard.column_count == 0) return;
  for (std::size_t row = 0; std::cmp_less(row, shard.row_count); ++row) {
    record_write(type,
                 static_cast<const std::byte*>(values) + row * shard.stride * Archive::get_element_size(type),
                 row * shard.total_column_count + shard.first_column, shard.column_count);
  }
}

void Node::record_write(ElementType type, const void* values, std::size_t first_index,
                        std::size_t element_count) const {
  const std::size_t element_size = Archive::get_element_size(type);
  write_log_->record_write(H5Dget_offset(handle_) + first_index * element_size,
                           {static_cast<const std::byte*>(values), element_count * element_size});
}

void Node::read_values(ElementType type, void* values, const Archive::Shard& shard) const {
  if (get_shape() != Shape{static_cast<std::size_t>(shard.row_count), shard.total_column_count}) {
    throw RunError(format_text("HDF5: a dataset has the shape {}, expected {}x{}",
                               join_text(get_shape(), "x"), shard.row_count, shard.total_column_count));
  }
  if (get_element_count() == 0) return;
  check_hdf5_call(H5Dread(handle_, get_native_type(type), select_shard_in_memory(shard),
                          select_shard_columns(shard, shard.first_column, shard.total_column_count),
                          make_transfer_properties(is_collective_), values));
}

void Node::make_dimension_scale(const std::string& name) const {
  check_hdf5_call(H5DSset_scale(handle_, name.c_str()));
}

// H5DSattach_scale rewrites the scale's REFERENCE_LIST on each call, which takes quadratic time. So the list
// is kept empty and written once at the end, in the layout of the HDF5 dimension scale specification.
void Node::attach_to_datasets(std::span<const Node> datasets, unsigned axis) const {
  struct BackReference {
    hobj_ref_t dataset;
    int dimension;
  };
  std::vector<BackReference> references(datasets.size(), {0, static_cast<int>(axis)});
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    check_hdf5_call(H5DSattach_scale(datasets[i].handle_, handle_, axis));
    check_hdf5_call(H5Adelete(handle_, REFERENCE_LIST));
    check_hdf5_call(H5Rcreate(&references[i].dataset, datasets[i].handle_, ".", H5R_OBJECT, -1));
  }
  const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(BackReference)));
  check_hdf5_call(H5Tinsert(type, "dataset", offsetof(BackReference, dataset), H5T_STD_REF_OBJ));
  check_hdf5_call(H5Tinsert(type, "dimension", offsetof(BackReference, dimension), H5T_NATIVE_INT));
  write_attribute(handle_, REFERENCE_LIST, type, references.data(), {references.size()});
}

}  // namespace jaunt::hdf5
