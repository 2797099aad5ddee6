# Script: writes into PAGES a man page from the --help of each program in PROGRAMS, and of each
# subcommand that such a help lists.
find_program(HELP2MAN help2man REQUIRED)
file(REMOVE_RECURSE "${PAGES}")
file(MAKE_DIRECTORY "${PAGES}")

function(write_page command summary)
  string(REPLACE " " "-" page "${command}")
  file(WRITE "${PAGES}/extra" "[NAME]\n${page} \\- ${summary}\n[SEE ALSO]\nThe manual, in ${MANUAL}\n")
  execute_process(COMMAND "${HELP2MAN}" --no-info "--version-string=${VERSION}" "--source=Starwake ${VERSION}"
                          "--include=${PAGES}/extra" "./${command}"
                  WORKING_DIRECTORY "${PROGRAMS}" OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE "${PAGES}/extra")
  string(TOUPPER "${page}" title)
  string(REGEX REPLACE "\n\\.TH [^\"]*" "\n.TH ${title} " text "${text}")
  file(WRITE "${PAGES}/${page}.1" "${text}")

  separate_arguments(words UNIX_COMMAND "./${command} --help")
  execute_process(COMMAND ${words} WORKING_DIRECTORY "${PROGRAMS}" OUTPUT_VARIABLE help)
  if(help MATCHES "^Usage: ${command} [A-Z]+ ")
    string(REGEX MATCHALL "\n  [a-z][a-z-]*  +[^\n;]+" lines "${help}")
    foreach(line IN LISTS lines)
      string(REGEX MATCH "([a-z-]+) +(.+)" line "${line}")
      write_page("${command} ${CMAKE_MATCH_1}" "${CMAKE_MATCH_2}")
    endforeach()
  elseif(help MATCHES "^Usage: ${command} ([a-z]+\\|[a-z|]+) ")
    string(REPLACE "|" ";" choices "${CMAKE_MATCH_1}")
    foreach(choice IN LISTS choices)
      write_page("${command} ${choice}" "${summary}")
    endforeach()
  endif()
endfunction()

write_page(starwake "fit models of the Milky Way's stellar streams")
write_page(starwake-nbody "drop a dwarf galaxy through the Galaxy's field and score its stream")
write_page(starwake-separation "score a halo and its streams against the stars of a stripe")
