#include "model/backends/shared_library.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

#include "core/cancellation.hpp"
#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "model/backends/code_hash.hpp"
#include "model/crash_handler.hpp"

namespace jaunt {
namespace {

// RTLD_NODELETE keeps the code mapped, because an exception thrown by the model may outlive the model.
constexpr int kDlopenFlags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;

/// Like dlopen, but loads the file's current contents. dlopen itself returns an image that is already loaded
/// if either the path string or the inode matches. Not thread-safe.
void* load_current_image(const std::filesystem::path& path) {
  struct LoadedImage {
    std::filesystem::path path;
    std::string file_hash;
  };
  static std::map<std::pair<dev_t, ino_t>, LoadedImage> loaded_images;

  struct stat file_status{};
  if (stat(path.c_str(), &file_status) != 0) return dlopen(path.c_str(), kDlopenFlags);
  const std::pair inode{file_status.st_dev, file_status.st_ino};
  // A distinct spelling of the path for each inode keeps the library in its directory, for $ORIGIN.
  LoadedImage image{path, compute_file_hash(path)};
  do {
    image.path = image.path.parent_path() / "." / path.filename();
  } while (std::ranges::contains(loaded_images | std::views::values, image.path, &LoadedImage::path));
  const auto entry = loaded_images.find(inode);
  if (entry == loaded_images.end()) {
    void* handle = dlopen(image.path.c_str(), kDlopenFlags);
    if (handle != nullptr) loaded_images.emplace(inode, image);
    return handle;
  }
  if (entry->second.file_hash == image.file_hash) return dlopen(entry->second.path.c_str(), kDlopenFlags);
  // The file was overwritten in place, so only a copy has a new inode.
  const TemporaryDirectory directory;
  std::filesystem::copy_file(path, directory.get_path() / path.filename());
  return dlopen((directory.get_path() / path.filename()).c_str(), kDlopenFlags);
}

class SharedLibraryLikelihood final : public Likelihood, public FingerprintProvider {
 public:
  SharedLibraryLikelihood(const ModelLibrary& library, bool is_fortran, const ParameterSpace& space,
                          ModelInputs inputs)
      : element_count_(space.get_element_count()) {
    const ModelCallScope call_scope(space, {});
    handle_.reset(load_current_image(std::filesystem::absolute(library.path)));
    if (!handle_) throw InputError(format_text("cannot load the shared library: {}", dlerror()));
    if (library.code_hashes.empty()) {
      // Only fingerprints of equal names are compared, and machine code from two compilers always differs.
      const LibraryHashes hashes = compute_library_hashes(library.path);
      fingerprints_[format_text("the library's machine code (compiler {:.8})", hashes.compiler)] = {
          hashes.machine_code};
    } else {
      fingerprints_["the compiled code"] = library.code_hashes;
    }
    load_symbol(log_likelihood_function_, "jaunt_log_likelihood");
    load_symbol(batch_function_, "jaunt_log_likelihood_batch");
    load_symbol(gradient_function_, "jaunt_gradient");
    load_symbol(batch_gradient_function_, "jaunt_gradient_batch");
    load_symbol(derive_function_, "jaunt_derive");
    if (log_likelihood_function_ == nullptr && batch_function_ == nullptr) {
      throw InputError(
          "the model does not define jaunt_log_likelihood; in C++ it requires extern \"C\", and in Fortran "
          "bind(c)");
    }
    if (decltype(&jaunt_open) open_function = nullptr; load_symbol(open_function, "jaunt_open"))
      context_.pointer = open_function(setup_handler_.emplace(space, std::move(inputs)).get_setup());
    load_symbol(context_.close_function, "jaunt_close");
    if (setup_handler_) setup_handler_->validate_requests();
    if (get_derived_names().empty() != (derive_function_ == nullptr)) {
      throw InputError(
          format_text("derived quantities require both jaunt_derived calls in jaunt_open and a definition of "
                      "jaunt_derive; the call count is {}, and jaunt_derive is {}",
                      get_derived_names().size(), derive_function_ == nullptr ? "undefined" : "defined"));
    }
    decltype(&jaunt_thread_safe) thread_safe_function = nullptr;
    is_fortran = is_fortran || dlsym(handle_.get(), "_gfortran_stop_string") != nullptr;
    is_thread_safe_ =
        load_symbol(thread_safe_function, "jaunt_thread_safe") ? thread_safe_function() != 0 : !is_fortran;
  }

  void evaluate_points(const double* points, std::span<double> values) const override {
    if (batch_function_ != nullptr && !are_model_calls_cancelled())
      return batch_function_(points, static_cast<int>(values.size()), values.data(), context_.pointer);
    const double*& x = ModelCallScope::get_current_point();
    for (std::size_t i = 0; i < values.size() && !are_model_calls_cancelled(); ++i)
      values[i] = log_likelihood_function_(x = points + i * element_count_, context_.pointer);
  }

  bool has_gradient() const override {
    return gradient_function_ != nullptr || batch_gradient_function_ != nullptr;
  }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    if (batch_gradient_function_ != nullptr && !are_model_calls_cancelled())
      return batch_gradient_function_(points, static_cast<int>(values.size()), values.data(), gradients,
                                      context_.pointer);
    const double*& x = ModelCallScope::get_current_point();
    for (std::size_t i = 0; i < values.size() && !are_model_calls_cancelled(); ++i)
      values[i] = gradient_function_(x = points + i * element_count_, gradients + i * element_count_,
                                     context_.pointer);
  }

  std::vector<std::string> get_derived_names() const final {
    return setup_handler_ ? setup_handler_->get_derived_names() : std::vector<std::string>();
  }
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override {
    const double*& x = ModelCallScope::get_current_point();
    for (std::size_t i = 0; i < point_count && !are_model_calls_cancelled(); ++i)
      derive_function_(x = points + i * element_count_,
                       derived + i * setup_handler_->get_derived_names().size(), context_.pointer);
  }

  bool is_thread_safe() const override { return is_thread_safe_; }
  bool is_vectorized() const override {
    return batch_function_ != nullptr || batch_gradient_function_ != nullptr;
  }

  ModelFingerprints compute_fingerprints() const override { return fingerprints_; }
  std::map<std::string, RequestedPath> get_requested_paths() const override {
    return setup_handler_ ? setup_handler_->get_requested_paths() : std::map<std::string, RequestedPath>();
  }

 private:
  struct ModelContext {
    ~ModelContext() {
      if (close_function != nullptr) close_function(pointer);
    }
    void* pointer = nullptr;
    decltype(&jaunt_close) close_function = nullptr;
  };

  template <class Function>
  bool load_symbol(Function& function, const char* name) const {
    function = reinterpret_cast<Function>(dlsym(handle_.get(), name));
    return function != nullptr;
  }

  // Members are destroyed in reverse order, so jaunt_close runs while the tables and the code are still
  // loaded.
  std::unique_ptr<void, int (*)(void*)> handle_{nullptr, dlclose};
  std::optional<ModelSetupHandler> setup_handler_;
  ModelContext context_;

  ModelFingerprints fingerprints_;
  std::size_t element_count_;
  bool is_thread_safe_ = true;
  decltype(&jaunt_log_likelihood) log_likelihood_function_ = nullptr;
  decltype(&jaunt_log_likelihood_batch) batch_function_ = nullptr;
  decltype(&jaunt_gradient) gradient_function_ = nullptr;
  decltype(&jaunt_gradient_batch) batch_gradient_function_ = nullptr;
  decltype(&jaunt_derive) derive_function_ = nullptr;
};

}  // namespace

std::shared_ptr<const Likelihood> open_model_library(const ModelLibrary& library, const std::string& name,
                                                     bool is_fortran, const ParameterSpace& space,
                                                     ModelInputs inputs) {
  try {
    return std::make_shared<SharedLibraryLikelihood>(library, is_fortran, space, std::move(inputs));
  } catch (const std::exception& error) {
    throw InputError(format_text("opening {}: {}", name, error.what()));
  } catch (...) {
    throw InputError(format_text("opening {}: the model threw an unknown exception", name));
  }
}

}  // namespace jaunt
