find_package(GTest REQUIRED)

file(STRINGS mpi.env JAUNT_TEST_ENVIRONMENT REGEX "^[A-Z]")

add_library(jaunt_test_main STATIC main.cpp)
target_link_libraries(jaunt_test_main PUBLIC jaunt_internal GTest::gtest GTest::gmock)
target_include_directories(jaunt_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(jaunt_test_main PUBLIC JAUNT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_custom_target(unit_tests)
add_custom_target(quick_tests
  COMMAND ${CMAKE_CTEST_COMMAND} --parallel --label-regex quick --output-on-failure
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} USES_TERMINAL VERBATIM)
add_dependencies(quick_tests unit_tests)

# jaunt_add_unit_tests(NAME DIRECTORY...) builds the tests in or under the directories as test_NAME, and registers
# them in three groups. Suites whose names end in "Mpi" run on three ranks of two threads, and the others on one
# rank. Tests whose names end in "Slow" are left out of the quick tests and of the sanitizer build.
function(jaunt_add_unit_tests name)
  add_executable(test_${name})
  jaunt_add_sources(test_${name} ${ARGN} OPTIONS -O1)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(test_${name} PRIVATE jaunt_test_main)
  add_dependencies(unit_tests test_${name})
  add_test(NAME ${name} COMMAND test_${name} --gtest_filter=-*Mpi.*:*Slow)
  add_test(NAME ${name}_mpi COMMAND ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_${name}> --gtest_filter=*Mpi.*)
  add_test(NAME ${name}_slow COMMAND test_${name} --gtest_filter=*Slow-*Mpi.*)
  set_tests_properties(${name} ${name}_slow PROPERTIES ENVIRONMENT "${JAUNT_TEST_ENVIRONMENT};OMP_NUM_THREADS=1")
  set_tests_properties(${name}_mpi PROPERTIES ENVIRONMENT "${JAUNT_TEST_ENVIRONMENT};OMP_NUM_THREADS=2" LABELS unit)
  set_tests_properties(${name} PROPERTIES LABELS "unit;quick")
endfunction()

jaunt_add_unit_tests(core core parallel stats)
jaunt_add_unit_tests(model model target optimize)
jaunt_add_unit_tests(proposal proposal)
jaunt_add_unit_tests(sampler sampler)
jaunt_add_unit_tests(sdp sdp)
jaunt_add_unit_tests(io formats config storage driver results services report)
jaunt_add_unit_tests(cpp bindings/cpp)
target_link_libraries(test_cpp PRIVATE jaunt::jaunt)

add_subdirectory(bindings/cpp)
add_subdirectory(bindings/python)
add_subdirectory(cli)
