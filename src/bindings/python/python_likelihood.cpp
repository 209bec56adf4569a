#include "bindings/python/python_likelihood.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

namespace py = pybind11;

namespace jaunt {

PythonLikelihood::PythonLikelihood(const py::object& functions, int parameter_count)
    : functions_(functions),
      parameter_count_(parameter_count),
      has_gradient_(!functions.attr("gradient").is_none()),
      is_vectorized_(py::bool_(functions.attr("vectorize"))),
      derived_names_(py::list(functions.attr("derived")).cast<std::vector<std::string>>()) {}

void PythonLikelihood::call_method(const char* method, const double* points, std::size_t point_count,
                                   std::span<double> results) const {
  const py::gil_scoped_acquire gil;
  try {
    const py::array_t<double> points_copy({static_cast<py::ssize_t>(point_count), parameter_count_}, points);
    const py::array_t<double, py::array::c_style> returned_array = functions_.attr(method)(points_copy);
    std::copy_n(returned_array.data(), std::min<std::size_t>(returned_array.size(), results.size()),
                results.data());
  } catch (const py::error_already_set& error) {
    const py::object shape_error_type = py::module_::import("jaunt._models").attr("ShapeError");
    if (error.matches(PyExc_Exception) && !error.matches(shape_error_type)) throw;
    throw Interruption{std::current_exception()};
  }
}

void PythonLikelihood::evaluate_points(const double* points, std::span<double> values) const {
  call_method("evaluate_log_likelihood", points, values.size(), values);
}

void PythonLikelihood::evaluate_gradients(const double* points, std::span<double> values,
                                          double* gradients) const {
  const std::size_t point_count = values.size();
  std::vector<double> values_and_gradients(point_count * (1 + parameter_count_));
  call_method("evaluate_with_gradient", points, point_count, values_and_gradients);
  std::copy_n(values_and_gradients.data(), point_count, values.data());
  std::copy_n(values_and_gradients.data() + point_count, point_count * parameter_count_, gradients);
}

void PythonLikelihood::evaluate_derived(const double* points, std::size_t point_count,
                                        double* derived) const {
  call_method("compute_derived", points, point_count, {derived, point_count * derived_names_.size()});
}

ModelFingerprints PythonLikelihood::compute_fingerprints() const {
  const py::gil_scoped_acquire gil;
  return py::module_::import("jaunt._fingerprints")
      .attr("compute_fingerprints")(functions_)
      .cast<ModelFingerprints>();
}

}  // namespace jaunt
