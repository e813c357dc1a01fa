# Copies ORIGINAL to COPY with the text OLD, which must occur exactly once, replaced by NEW.
file(READ ${ORIGINAL} text)
string(FIND "${text}" "${OLD}" first)
string(FIND "${text}" "${OLD}" last REVERSE)
if(first EQUAL -1 OR NOT first EQUAL last)
  message(FATAL_ERROR "${ORIGINAL} does not have \"${OLD}\" exactly once; "
                      "update its sched_mutant() in tests/sched/CMakeLists.txt")
endif()

string(REPLACE "${OLD}" "${NEW}" text "${text}")
file(WRITE ${COPY} "${text}")
