# starwake_add_program(NAME HEADER TYPES) makes an object library NAME that defines
# starwake::NAME::program from a kernel header and the header of the types that it shares with the
# host. Both paths start at the project's root.
file(GLOB_RECURSE STARWAKE_KERNEL_FILES CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/*.h")

function(starwake_add_program name header types)
  set(folder "${PROJECT_BINARY_DIR}/programs/${name}")
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedSource.cmake")
  foreach(dialect opencl cuda)
    # The copy keeps an unchanged source from being compiled again.
    set(output "${folder}/${dialect}_source.inc")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DHEADER=${header}"
              "-DTYPES=${types}" "-DDIALECT=kernels/dialect/${dialect}.h" "-DOUTPUT=${output}.new"
              -P "${script}"
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${output}.new" "${output}"
      DEPENDS ${STARWAKE_KERNEL_FILES} "${PROJECT_SOURCE_DIR}/${header}"
              "${PROJECT_SOURCE_DIR}/${types}" "${script}"
      VERBATIM)
    list(APPEND embedded "${output}")
  endforeach()
  add_library(${name} OBJECT "${PROJECT_SOURCE_DIR}/common/runtime/program_instance.cpp" ${embedded})
  target_include_directories(${name} PRIVATE "${folder}")
  target_compile_definitions(${name} PRIVATE PROGRAM_NAME=${name} PROGRAM_HEADER="${header}"
                                             PROGRAM_TYPES="${types}")
  # Kernels cast between pointers as C for GPUs does. Their slots are set before they are read.
  target_compile_options(${name} PRIVATE -fno-strict-aliasing)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Packs of several vectors must live in registers, with their chains interleaved.
    target_compile_options(${name} PRIVATE -Wno-maybe-uninitialized
                           --param=sra-max-scalarization-size-Ospeed=8192)
  endif()
  target_link_libraries(${name} PRIVATE starwake_settings PkgConfig::hwy)
endfunction()
