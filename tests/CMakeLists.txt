find_package(GTest REQUIRED)
pkg_check_modules(mpfr REQUIRED IMPORTED_TARGET mpfr)

add_executable(starwake-tests
  support/files.cpp
  kernels/math_test.cpp kernels/oclgrind_test.cpp
  common/io_test.cpp common/lua_test.cpp common/runtime_test.cpp
  separation/command_test.cpp separation/evaluator_test.cpp
  nbody/command_test.cpp nbody/galaxy_test.cpp nbody/gravity_test.cpp nbody/motion_test.cpp
  nbody/score_test.cpp)
target_compile_definitions(starwake-tests PRIVATE STARWAKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  STARWAKE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_options(starwake-tests PRIVATE -O1)
target_link_libraries(starwake-tests PRIVATE starwake_forces starwake_separation GTest::gmock_main PkgConfig::mpfr)
add_dependencies(starwake-tests starwake starwake-nbody starwake-separation)

include(GoogleTest)
gtest_discover_tests(starwake-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)

add_test(NAME NoTranscendentalFunctionComesFromTheCLibrary
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-imports" $<TARGET_FILE:starwake-nbody>
                 $<TARGET_FILE:starwake-separation>)
