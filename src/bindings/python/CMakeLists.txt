# The package, importable from PYTHONPATH=BUILD/python without installing it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 2.12 CONFIG REQUIRED)  # Older ones give wrong arrays under NumPy 2.

set(package ${PROJECT_BINARY_DIR}/python/jaunt)
pybind11_add_module(jaunt_python NO_EXTRAS keyword_parser.cpp python_likelihood.cpp module.cpp)
set_target_properties(jaunt_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(jaunt_python PRIVATE jaunt_bindings_common)
target_link_options(jaunt_python PRIVATE LINKER:--exclude-libs,ALL)

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jaunt jaunt/*.py*)
foreach(name ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/jaunt/${name} ${package}/${name} SYMBOLIC)
endforeach()
