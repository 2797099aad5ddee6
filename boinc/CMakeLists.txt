find_library(BOINC_API_LIBRARY boinc_api REQUIRED)
find_library(BOINC_LIBRARY boinc REQUIRED)

add_library(starwake_boinc STATIC allotment.cpp session.cpp time_share.cpp)
target_link_libraries(starwake_boinc PUBLIC starwake_common
                      PRIVATE "${BOINC_API_LIBRARY}" "${BOINC_LIBRARY}")

add_library(starwake_boinc_server STATIC
  server/command.cpp server/estimate.cpp server/layout.cpp server/process.cpp server/project.cpp
  server/results.cpp server/versions.cpp)
target_link_libraries(starwake_boinc_server PUBLIC starwake_nbody starwake_separation)
