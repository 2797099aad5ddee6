starwake_add_program(runtime_kernels kernels/runtime/program.h kernels/types.h)

add_library(starwake_common STATIC
  app/command_line.cpp app/result_file.cpp app/session.cpp app/terminal_session.cpp
  checkpoint.cpp math.cpp
  io/file.cpp io/input_file.cpp io/number_text.cpp io/table.cpp io/table_columns.cpp
  lua/base_libraries.cpp lua/binding.cpp lua/interpreter.cpp lua/maths.cpp lua/vectors.cpp
  runtime/choice.cpp runtime/chunks.cpp runtime/cpu_backend.cpp runtime/cuda_api.cpp
  runtime/cuda_backend.cpp runtime/device.cpp runtime/opencl_backend.cpp runtime/options.cpp
  runtime/cuda_graphs.cpp runtime/program_cache.cpp runtime/sort.cpp
  $<TARGET_OBJECTS:runtime_kernels>)
set_source_files_properties(app/session.cpp PROPERTIES COMPILE_DEFINITIONS
  "STARWAKE_VERSION=\"${PROJECT_VERSION}\"")
target_include_directories(starwake_common SYSTEM PUBLIC ${lua_INCLUDE_DIRS} PRIVATE "${FAST_FLOAT_FOLDER}")
target_link_libraries(starwake_common
  PUBLIC starwake_settings fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PkgConfig::sleef
         "${LUA_ARCHIVE}" "${DSFMT_LIBRARY}"
  PRIVATE OpenCL::OpenCL PkgConfig::hwy PkgConfig::popt ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_options(starwake_common INTERFACE "LINKER:--wrap=pow")
