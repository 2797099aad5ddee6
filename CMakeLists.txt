cmake_minimum_required(VERSION 3.22)
project(Starwake VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Fits models of the Milky Way's stellar streams")

option(STARWAKE_TESTS "Build the tests" OFF)
option(STARWAKE_PYTHON "Build the Python package into python/" OFF)
option(STARWAKE_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
set(STARWAKE_SANITIZE "" CACHE STRING "For -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # for the Python module
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_package(PkgConfig REQUIRED)
find_package(OpenCL REQUIRED)
find_package(OpenMP REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy libhwy-contrib)
pkg_check_modules(lemon REQUIRED IMPORTED_TARGET lemon)
pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(sleef REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(xxhash REQUIRED libxxhash)
find_path(FAST_FLOAT_FOLDER fast_float/fast_float.h REQUIRED)
pkg_check_modules(lua REQUIRED lua5.1-c++)
# The C++ build of Lua unwinds with exceptions. It is linked statically so that its pow can be replaced.
find_library(LUA_ARCHIVE liblua5.1-c++.a REQUIRED)
find_library(DSFMT_LIBRARY dSFMT-19937 REQUIRED)

add_library(starwake_settings INTERFACE)
target_include_directories(starwake_settings INTERFACE "${PROJECT_SOURCE_DIR}")
# Results must not depend on the compiler: it may not fuse a product with a sum.
target_compile_options(starwake_settings INTERFACE -ffp-contract=off -fno-math-errno
                       -fno-semantic-interposition -Wall -Wextra
                       $<$<BOOL:${STARWAKE_WARNINGS_AS_ERRORS}>:-Werror>)
target_compile_definitions(starwake_settings INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

include(cmake/Programs.cmake)
add_subdirectory(common)
add_subdirectory(boinc)
add_subdirectory(separation)
add_subdirectory(nbody)
add_subdirectory(tools)
add_subdirectory(examples/scattering)
if(STARWAKE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STARWAKE_PYTHON)
  add_subdirectory(tools/python)
endif()
include(cmake/Install.cmake)
if(STARWAKE_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()
