if(NOT JAUNT_PYTHON_PACKAGE)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES LABELS python ENVIRONMENT
  "JAUNT=$<TARGET_FILE:jaunt_program>;MPIEXEC=${MPIEXEC_EXECUTABLE};PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/cli")
