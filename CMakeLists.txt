cmake_minimum_required(VERSION 3.22)
project(jaunt VERSION 0.1.0 LANGUAGES C CXX)

option(JAUNT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(JAUNT_PYTHON_PACKAGE "Build the Python package, for Python_EXECUTABLE" OFF)
option(JAUNT_SANITIZE "Build under ASan and UBSan" OFF)
option(JAUNT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(MPI_CXX_SKIP_MPICXX ON)
set(HDF5_PREFER_PARALLEL ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(fmt REQUIRED)

include(cmake/Layers.cmake)

# Includes point down this list, never up.
foreach(layer core parallel model kernel sampler sdp io report library cli cpp)
  add_subdirectory(src/${layer})
endforeach()
if(JAUNT_PYTHON_PACKAGE)
  add_subdirectory(src/python)
endif()

include(cmake/Install.cmake)

if(JAUNT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
