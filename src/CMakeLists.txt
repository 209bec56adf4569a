# All layers below the entry points. tests/cli/test_layers.py lists what each directory may include.
add_library(jaunt_internal STATIC)
jaunt_add_sources(jaunt_internal sampler proposal target optimize stats)
jaunt_add_sources(jaunt_internal config driver results services report)
jaunt_add_sources(jaunt_internal sdp)
jaunt_add_sources(jaunt_internal core parallel model formats storage)
target_link_libraries(jaunt_internal
  PUBLIC jaunt_flags
  PRIVATE hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB Iconv::Iconv ${CMAKE_DL_LIBS})

add_executable(jaunt_program)
jaunt_add_sources(jaunt_program cli)
# Optimizing CLI11 triples its build time. Keep other code out of unoptimized files: the linker may choose their
# template instantiations for the whole program.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(jaunt_program PROPERTIES OUTPUT_NAME jaunt RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(jaunt_program PRIVATE jaunt_internal)

add_library(jaunt_bindings_common STATIC)
jaunt_add_sources(jaunt_bindings_common bindings/common)
target_link_libraries(jaunt_bindings_common PUBLIC jaunt_internal)

add_subdirectory(bindings/cpp)
if(JAUNT_PYTHON_PACKAGE)
  add_subdirectory(bindings/python)
endif()
