# These tests run compilers and tools, in which a sanitizer has none of our code to check.
if(FWR_SANITIZE OR NOT FWR_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

fwr_test(install TIMEOUT 300)
fwr_test(package TIMEOUT 300)
fwr_test(subproject TIMEOUT 900)
fwr_test(abi TIMEOUT 300)
fwr_test(includes)
foreach(name install package subproject abi includes)
  target_link_libraries(test_${name} PRIVATE test_command)
endforeach()
foreach(name install package)
  target_compile_definitions(test_${name} PRIVATE
    LIBDIR="${CMAKE_INSTALL_LIBDIR}" COMPILER="${CMAKE_C_COMPILER}")
  add_dependencies(test_${name} frameweir_command)
endforeach()
target_compile_definitions(test_install PRIVATE HAS_CHECK=$<TARGET_EXISTS:frameweir_probe>)
