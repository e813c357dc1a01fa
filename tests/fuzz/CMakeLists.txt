set(test_labels address)

# The command without its main(), for the tests of its parsers.
file(GLOB command CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.c)
list(FILTER command EXCLUDE REGEX "/main\\.c$")
add_library(command_parts STATIC ${command})
target_compile_definitions(command_parts PRIVATE
  $<TARGET_PROPERTY:frameweir_command,COMPILE_DEFINITIONS>)
target_link_libraries(command_parts PUBLIC command_os test_support)

add_library(fuzz_guided OBJECT guided.c)
target_link_libraries(fuzz_guided PUBLIC test_support)

# fwr_fuzz(NAME SEEDS LIBRARY...) makes the test fuzz_NAME; under -fsanitize=fuzzer-no-link also the
# program fuzz_NAME, for libFuzzer.
function(fwr_fuzz name seeds)
  fwr_test(fuzz_${name} SOURCES seeded.c mutate.c)
  target_compile_definitions(test_fuzz_${name} PRIVATE FUZZ_SEEDS=${seeds})
  target_link_libraries(test_fuzz_${name} PRIVATE ${ARGN})
  if(FWR_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} test_fuzz_${name}.c mutate.c)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_guided ${ARGN} -fsanitize=fuzzer)
  endif()
endfunction()

set(replaced options_read options_ask_for_help invocation_will_read fwr_rig_load report
  report_where_help_is)
list(TRANSFORM replaced PREPEND -Wl,--wrap=)

fwr_fuzz(rig 1000 m)
fwr_fuzz(options 50000 command_parts ${replaced})

fwr_test(values)
target_link_libraries(test_values PRIVATE command_parts -Wl,--wrap=report
  -Wl,--wrap=report_where_help_is)
