# A script that writes the code block of DOCUMENT whose opening fence names OUTPUT's file to OUTPUT.
get_filename_component(name ${OUTPUT} NAME)
file(READ ${DOCUMENT} text)
if(NOT text MATCHES "```[a-z]+ ${name}\n([^`]*)```")
  message(FATAL_ERROR "${DOCUMENT} has no code block for ${name}")
endif()
file(WRITE ${OUTPUT} "${CMAKE_MATCH_1}")
