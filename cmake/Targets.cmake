# The flags and libraries that every target of the project shares.
add_library(jaunt_flags INTERFACE)
target_include_directories(jaunt_flags INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(jaunt_flags INTERFACE hwy::hwy Eigen3::Eigen MPI::MPI_CXX OpenMP::OpenMP_CXX)
target_compile_definitions(jaunt_flags INTERFACE
  JAUNT_VERSION="${PROJECT_VERSION}"
  EIGEN_DONT_PARALLELIZE
  # Of Highway's x86 targets, bits 0 to 14, only AVX2 and AVX-512 are compiled. The fallback is its scalar target,
  # which compiles several times faster than its emulated vectors.
  "HWY_DISABLED_TARGETS=(0x7fff&~(HWY_AVX2|HWY_AVX3))"
  HWY_BROKEN_EMU128=1)
# Without contraction, a vector lane and a scalar tail round alike, so no partition can change a result.
target_compile_options(jaunt_flags INTERFACE
  -Wall -Wextra -ffp-contract=off -fno-math-errno -fno-semantic-interposition -fvect-cost-model=dynamic
  $<$<BOOL:${JAUNT_WERROR}>:-Werror>)
if(JAUNT_SANITIZE)
  target_compile_options(jaunt_flags INTERFACE -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(jaunt_flags INTERFACE -fsanitize=address,undefined)
endif()

# jaunt_add_sources(TARGET DIRECTORY... [OPTIONS FLAG...]) adds every .cpp file in or under the directories to TARGET.
# With JAUNT_UNITY_BUILD the files of one call form one translation unit, so that headers are parsed and templates
# instantiated once. A file that Highway compiles for each instruction set includes itself, and is compiled alone.
function(jaunt_add_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" OPTIONS)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  target_sources(${target} PRIVATE ${sources})
  target_compile_options(${target} PRIVATE ${arg_OPTIONS})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${JAUNT_UNITY_BUILD} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  string(MAKE_C_IDENTIFIER ${ARGV1} group)
  foreach(source ${sources})
    file(STRINGS ${source} simd_marker REGEX "^#define HWY_TARGET_INCLUDE")
    if(NOT simd_marker)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
