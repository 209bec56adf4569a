set(JAUNT_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python, with pytest, NumPy and h5py, that runs the tests")

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "cli_" name ${name})
  add_test(NAME ${name} COMMAND ${JAUNT_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${script})
  # Pytest exits with 5 when a whole file is skipped.
  set_tests_properties(${name} PROPERTIES LABELS cli SKIP_RETURN_CODE 5
    ENVIRONMENT "JAUNT=$<TARGET_FILE:jaunt_program>;MPIEXEC=${MPIEXEC_EXECUTABLE};JAUNT_EIGEN_VERSION=${Eigen3_VERSION}")
endforeach()
