#include "model/model_failure.hpp"

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

std::string get_exception_text(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an unknown exception";
  }
}

}  // namespace

std::string format_failure(const ParameterSpace& space, const ModelFailure& failure) {
  using enum ModelFailure::Kind;
  const std::string location =
      failure.point.empty()
          ? format_text("on a batch of {} points, but on no individual point", failure.batch_size)
          : "at " + space.format_point(failure.point);
  if (failure.exception) {
    return format_text("the model failed {}{}: {}",
                       failure.kind == derived_exception ? "in its derived quantities " : "", location,
                       get_exception_text(failure.exception));
  }
  if (failure.kind == nan_derivative) {
    return format_text("the model failed {}: its derivative with respect to {} is NaN", location,
                       space.get_element_names()[failure.element]);
  }
  return format_text("the model returned {} {}", failure.kind == nan_value ? "NaN" : "+infinity", location);
}

void throw_failure(const ParameterSpace& space, const ModelFailure& failure) {
  const std::string message = format_failure(space, failure);
  if (failure.kind == ModelFailure::Kind::nan_derivative) throw RunError(message);
  if (!failure.exception) {
    throw RunError(message +
                   "; return -INFINITY for a point outside the support, or set on_error = \"reject\"");
  }
  try {
    std::rethrow_exception(failure.exception);
  } catch (...) {
    std::throw_with_nested(RunError(message));
  }
}

}  // namespace jaunt
