find_package(GTest REQUIRED)
pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)
include(GoogleTest)

add_library(starwake-test-layer MODULE support/opencl_layer.cpp)
target_link_libraries(starwake-test-layer PRIVATE starwake_settings)

add_library(starwake_test_support STATIC support/files.cpp)
target_compile_definitions(starwake_test_support PUBLIC
  STARWAKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" STARWAKE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  STARWAKE_TEST_LAYER="$<TARGET_FILE:starwake-test-layer>")
add_dependencies(starwake_test_support starwake-test-layer)
target_compile_options(starwake_test_support PUBLIC -O1)
target_link_libraries(starwake_test_support PUBLIC starwake_common GTest::gmock_main)

# starwake_add_tests(NAME SOURCES file... [LIBRARIES target...])
function(starwake_add_tests name)
  cmake_parse_arguments(tests "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${tests_SOURCES})
  target_link_libraries(${name} PRIVATE starwake_test_support ${tests_LIBRARIES})
  add_dependencies(${name} starwake starwake-nbody starwake-separation)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

starwake_add_tests(starwake-tests
  SOURCES kernels/math_test.cpp kernels/oclgrind_test.cpp
          common/checkpoint_test.cpp common/faulty_driver_test.cpp common/io_test.cpp
          common/lua_test.cpp common/runtime_test.cpp examples/scattering_test.cpp
          separation/command_test.cpp separation/evaluator_test.cpp
          nbody/command_test.cpp nbody/galaxy_test.cpp nbody/gravity_test.cpp nbody/motion_test.cpp
          nbody/observer_test.cpp nbody/run_test.cpp nbody/score_test.cpp
  LIBRARIES starwake_forces starwake_separation PkgConfig::lemon PkgConfig::mpfr)
add_dependencies(starwake-tests scattering)

add_test(NAME NoTranscendentalFunctionComesFromTheCLibrary
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-imports" $<TARGET_FILE:starwake-nbody>
                 $<TARGET_FILE:starwake-separation>)

add_subdirectory(boinc)
add_subdirectory(fit)
add_subdirectory(tools)
