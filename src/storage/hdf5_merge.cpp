#include "storage/hdf5_merge.hpp"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <cstddef>
#include <map>
#include <utility>

#include "jaunt/error.hpp"

namespace jaunt::hdf5 {
namespace {

/// Maps the path of each link in `file` to its properties. A group sorts before its members.
std::map<std::string, H5L_info_t> list_links(hid_t file) {
  using Links = std::map<std::string, H5L_info_t>;
  Links links;
  const auto insert_link = [](hid_t, const char* path, const H5L_info_t* link, void* output) -> herr_t {
    static_cast<Links*>(output)->emplace(path, *link);
    return 0;
  };
  check_hdf5_call(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, insert_link, &links));
  return links;
}

std::vector<std::string> list_attribute_names(hid_t object) {
  std::vector<std::string> names;
  const auto append_name = [](hid_t, const char* name, const H5A_info_t*, void* output) -> herr_t {
    static_cast<std::vector<std::string>*>(output)->emplace_back(name);
    return 0;
  };
  check_hdf5_call(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, append_name, &names));
  return names;
}

struct ScaleAttachment {
  std::string dataset_path, scale_path;
  unsigned axis;
};

std::vector<ScaleAttachment> list_scale_attachments(const Node& dataset, const std::string& dataset_path) {
  std::vector<ScaleAttachment> attachments;
  const auto append_scale = [](hid_t, unsigned axis, hid_t scale, void* output) -> herr_t {
    const auto length = H5Iget_name(scale, nullptr, 0);
    if (length <= 0) return -1;
    std::string path(length, '\0');
    H5Iget_name(scale, path.data(), path.size() + 1);
    static_cast<std::vector<ScaleAttachment>*>(output)->push_back({"", path.substr(1), axis});
    return 0;
  };
  if (!dataset.has_attribute(DIMENSION_LIST)) return {};
  for (unsigned axis = 0; axis < dataset.get_shape().size(); ++axis)
    check_hdf5_call(H5DSiterate_scales(dataset.get_handle(), axis, nullptr, append_scale, &attachments));
  for (ScaleAttachment& attachment : attachments) attachment.dataset_path = dataset_path;
  return attachments;
}

void reject_reference_type(hid_t type) {
  if (check_hdf5_call(H5Tdetect_class(type, H5T_REFERENCE)) > 0)
    throw RunError("a reference is valid only in its own file");
}

void copy_attribute(hid_t source, hid_t destination, const std::string& name) {
  const Handle attribute(H5Aopen(source, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Tcopy(Handle(H5Aget_type(attribute)))), dataspace(H5Aget_space(attribute));
  reject_reference_type(type);
  const Handle copy(H5Acreate2(destination, name.c_str(), type, dataspace, H5P_DEFAULT, H5P_DEFAULT));
  std::vector<std::byte> values(check_hdf5_call(H5Sget_simple_extent_npoints(dataspace)) * H5Tget_size(type));
  if (values.empty()) return;
  check_hdf5_call(H5Aread(attribute, type, values.data()));
  const herr_t write_status = H5Awrite(copy, type, values.data());
#if H5_VERSION_GE(1, 12, 0)
  H5Treclaim(type, dataspace, H5P_DEFAULT, values.data());
#else
  H5Dvlen_reclaim(type, dataspace, H5P_DEFAULT, values.data());
#endif
  check_hdf5_call(write_status);
}

class FileMerger {
 public:
  FileMerger(const Node& source, const Node& destination, const MergeOptions& options)
      : source_(source),
        destination_(destination),
        options_(options),
        existing_links_(list_links(destination.get_handle())) {}

  std::vector<std::string> merge_files() && {
    copy_missing_attributes(".");
    for (const auto& [path, link] : list_links(source_.get_handle())) {
      record_failure(path, [&] {
        if (!existing_links_.contains(path)) {
          if (options_.excluded_paths.contains(path)) return;
          link.type == H5L_TYPE_HARD ? copy_object(path) : copy_symbolic_link(path, link);
        }
        if (link.type == H5L_TYPE_HARD) copy_missing_attributes(path);
      });
    }
    for (const auto& [dataset_path, scale_path, axis] : attachments_) {
      record_failure(dataset_path, [&] {
        check_hdf5_call(H5DSattach_scale(destination_.open_child(dataset_path).get_handle(),
                                         destination_.open_child(scale_path).get_handle(), axis));
      });
    }
    return std::move(failed_paths_);
  }

 private:
  void record_failure(const std::string& path, const auto& callback) {
    try {
      callback();
    } catch (const RunError&) {
      failed_paths_.push_back(path);
    }
  }

  // The two attributes of a dimension scale attachment hold references, so H5DSattach_scale recreates them.
  void copy_missing_attributes(const std::string& path) {
    const Node object = source_.open_child(path), copy = destination_.open_child(path);
    for (const std::string& name : list_attribute_names(object.get_handle())) {
      if (name == DIMENSION_LIST || name == REFERENCE_LIST || copy.has_attribute(name)) continue;
      record_failure(path, [&] { copy_attribute(object.get_handle(), copy.get_handle(), name); });
    }
  }

  void copy_symbolic_link(const std::string& path, const H5L_info_t& link) const {
    std::vector<char> value(link.u.val_size);
    check_hdf5_call(H5Lget_val(source_.get_handle(), path.c_str(), value.data(), value.size(), H5P_DEFAULT));
    const hid_t file = destination_.get_handle();
    check_hdf5_call(link.type == H5L_TYPE_SOFT
                        ? H5Lcreate_soft(value.data(), file, path.c_str(), H5P_DEFAULT, H5P_DEFAULT)
                        : H5Lcreate_ud(file, path.c_str(), link.type, value.data(), value.size(), H5P_DEFAULT,
                                       H5P_DEFAULT));
  }

  bool is_scale_usable(const std::string& path) const {
    if (!existing_links_.contains(path)) return !options_.excluded_paths.contains(path);
    return options_.may_share_scales &&
           source_.open_child(path).get_shape() == destination_.open_child(path).get_shape();
  }

  /// Copies one object without its attributes and members.
  void copy_object(const std::string& path) {
    const Node object = source_.open_child(path);
    const H5I_type_t object_type = H5Iget_type(object.get_handle());
    if (object_type == H5I_GROUP) {
      destination_.create_group(path);
      return;
    }
    if (object_type == H5I_DATASET) {
      reject_reference_type(Handle(H5Dget_type(object.get_handle())));
      const std::vector<ScaleAttachment> attachments = list_scale_attachments(object, path);
      for (const ScaleAttachment& attachment : attachments) {
        if (!is_scale_usable(attachment.scale_path))
          throw RunError("the dimension scale " + attachment.scale_path + " has changed");
      }
      attachments_.append_range(attachments);
    }
    const Handle properties(H5Pcreate(H5P_OBJECT_COPY));
    check_hdf5_call(H5Pset_copy_object(properties, H5O_COPY_WITHOUT_ATTR_FLAG));
    check_hdf5_call(H5Ocopy(source_.get_handle(), path.c_str(), destination_.get_handle(), path.c_str(),
                            properties, H5P_DEFAULT));
  }

  const Node &source_, &destination_;
  const MergeOptions& options_;
  std::map<std::string, H5L_info_t> existing_links_;  ///< Those of the destination before the merge.
  std::vector<ScaleAttachment> attachments_;
  std::vector<std::string> failed_paths_;
};

}  // namespace

std::vector<std::string> merge_missing_objects(const Node& source, const Node& destination,
                                               const MergeOptions& options) {
  return FileMerger(source, destination, options).merge_files();
}

}  // namespace jaunt::hdf5
