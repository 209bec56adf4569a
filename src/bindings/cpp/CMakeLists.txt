add_library(jaunt SHARED jaunt.cpp sdp_conversion.cpp)
add_library(jaunt::jaunt ALIAS jaunt)
target_include_directories(jaunt INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(jaunt INTERFACE cxx_std_23)
target_link_libraries(jaunt PUBLIC MPI::MPI_CXX PRIVATE jaunt_bindings_common)
# Internal symbols are hidden, so that a caller's own Eigen, built with other flags, cannot replace theirs.
target_link_options(jaunt PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(jaunt PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} VISIBILITY_INLINES_HIDDEN ON)
