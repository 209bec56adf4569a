add_executable(example_wells ${PROJECT_SOURCE_DIR}/examples/library/wells.cpp)
target_link_libraries(example_wells PRIVATE jaunt::jaunt)
add_test(NAME cpp_example COMMAND example_wells)
set_tests_properties(cpp_example PROPERTIES ENVIRONMENT "${JAUNT_TEST_ENVIRONMENT}"
  PASS_REGULAR_EXPRESSION "^Converged.*\n0 +0\\.(69|70)")
