# Compiles the sources whose paths match STARWAKE_SANITIZE_FILES with -fsanitize=STARWAKE_SANITIZE.
# The others keep the flags of a plain build, so a compiler cache still has them.
function(starwake_sanitize folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}" NORMALIZE)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
      if(name MATCHES "\\.cpp$" AND name MATCHES "${STARWAKE_SANITIZE_FILES}")
        set_property(SOURCE "${source}" DIRECTORY "${folder}" PROPERTY COMPILE_OPTIONS
                     -fsanitize=${STARWAKE_SANITIZE} -fno-sanitize-recover=all -Og -g1
                     -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
      endif()
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    starwake_sanitize("${child}")
  endforeach()
endfunction()

if(STARWAKE_SANITIZE_FILES STREQUAL "readers")
  set(STARWAKE_SANITIZE_FILES
      "^(common/(io/|checkpoint)|separation/(candidates|input|.*_format|star_file)|nbody/.*_file|boinc/server/results|tools/catalogue/catalogue)")
endif()
target_link_options(starwake_settings INTERFACE -fsanitize=${STARWAKE_SANITIZE})
starwake_sanitize("${PROJECT_SOURCE_DIR}")
