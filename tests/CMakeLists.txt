pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# GNU ld loads every library that FFmpeg depends on, over a hundred, for each program that it links.
include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=gold FWR_HAVE_GOLD)
if(FWR_HAVE_GOLD)
  set(test_linker -fuse-ld=gold)
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC frameweir_internal PkgConfig::CMOCKA)
target_link_options(test_support INTERFACE ${test_linker})

# The default CI run uses each sanitizer on the tests that have its label. `set(test_labels ...)` in
# a subdirectory labels the tests after it, and the target tests_LABEL builds those of one label.
#   address: parsers, containers, codecs, index arithmetic, and the lifetime of frames and jobs
#   thread:  code in which several threads share state
add_custom_target(tests_address)
add_custom_target(tests_thread)

# The CUDA tests are listed in a file, so that a machine with a GPU and no CMake files can run them.
file(WRITE ${PROJECT_BINARY_DIR}/tests/device-tests.txt "")

# fwr_test(NAME [DEVICES] [CUDA_ONLY] [FAKE] [FAKE_ONLY] [TIMEOUT SECONDS] [SOURCES FILE...]) builds
# test_NAME from test_NAME.c. With DEVICES it runs once on each device; CUDA_ONLY leaves the CPU out.
# FAKE adds a run on the CUDA device over the fake driver, and FAKE_ONLY has no other run.
# A test with its own TIMEOUT is taken to be long, and starts early.
function(fwr_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "DEVICES;CUDA_ONLY;FAKE;FAKE_ONLY" "TIMEOUT" "SOURCES")
  set(cost ${test_TIMEOUT})
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  if(FWR_SANITIZE)
    math(EXPR test_TIMEOUT "${test_TIMEOUT} * 10")
  endif()

  add_executable(test_${name} test_${name}.c ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support)
  set_target_properties(test_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(label ${test_labels})
    add_dependencies(tests_${label} test_${name})
  endforeach()

  set(devices)
  if(NOT test_CUDA_ONLY AND NOT test_FAKE_ONLY)
    list(APPEND devices cpu)
  endif()
  if(FWR_HAVE_CUDA AND (test_DEVICES OR test_CUDA_ONLY))
    list(APPEND devices cuda)
    file(APPEND ${PROJECT_BINARY_DIR}/tests/device-tests.txt "test_${name} ${test_TIMEOUT}\n")
  endif()
  if(FWR_HAVE_CUDA AND (test_FAKE OR test_FAKE_ONLY))
    list(APPEND devices fake)
  endif()
  foreach(device ${devices})
    add_test(NAME ${name}.${device} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_property(TEST ${name}.${device} PROPERTY LABELS ${device} ${test_labels})
    if(cost)
      set_property(TEST ${name}.${device} PROPERTY COST ${cost})
    endif()
    set_tests_properties(${name}.${device} PROPERTIES TIMEOUT ${test_TIMEOUT} SKIP_RETURN_CODE 77
      ENVIRONMENT "FWR_TEST_DEVICE=${device};FWR_TEST_BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
  if(fake IN_LIST devices)
    set_tests_properties(${name}.fake PROPERTIES ENVIRONMENT_MODIFICATION
      "FWR_TEST_DEVICE=set:cuda;LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/fake")
  endif()
endfunction()

fwr_add_folders()
