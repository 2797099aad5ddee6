find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 2.13 CONFIG REQUIRED)

Python_add_library(starwake_python MODULE WITH_SOABI module.cpp nbody.cpp separation.cpp lua_streams.cpp)
set_target_properties(starwake_python PROPERTIES OUTPUT_NAME _core CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python/starwake")
target_compile_options(starwake_python PRIVATE -O1)
target_link_libraries(starwake_python PRIVATE starwake_nbody starwake_separation pybind11::headers)
# See lua_streams.cpp.
target_link_options(starwake_python PRIVATE
                    "LINKER:--exclude-libs,ALL,--wrap=stdin,--wrap=stdout,--wrap=stderr")

# The package also works in place, with build/python on PYTHONPATH.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" starwake/*)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/python/starwake")
foreach(source IN LISTS sources)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${source}" "${PROJECT_BINARY_DIR}/python/${source}" SYMBOLIC)
endforeach()

install(TARGETS starwake_python DESTINATION starwake COMPONENT python EXCLUDE_FROM_ALL)

if(STARWAKE_TESTS)
  add_test(NAME Python COMMAND "${Python_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${PROJECT_SOURCE_DIR}/tests/python")
  set_tests_properties(Python PROPERTIES TIMEOUT 600 ENVIRONMENT_MODIFICATION
    "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_test(NAME NoTranscendentalFunctionOfThePythonModuleComesFromTheCLibrary
           COMMAND "${PROJECT_SOURCE_DIR}/tests/check-imports" $<TARGET_FILE:starwake_python>)
endif()
