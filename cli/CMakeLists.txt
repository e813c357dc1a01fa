# The command's calls of the operating system. These units return their errors, since the library's
# fwr_set_error() is hidden.
set(os_units clock os_error path process signals)
list(TRANSFORM os_units REPLACE .+ ${PROJECT_SOURCE_DIR}/src/base/os/\\0.c)
add_library(command_os STATIC ${os_units})
target_include_directories(command_os PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
if(FWR_SANITIZE OR CMAKE_C_FLAGS MATCHES "-fsanitize|coverage|-fprofile")
  target_compile_definitions(command_os PRIVATE FWR_INSTRUMENTED)
endif()

# Otherwise the command sees what any program sees: the public headers and the shared library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(frameweir_command ${sources})
target_link_libraries(frameweir_command PRIVATE command_os frameweir m)
target_compile_definitions(frameweir_command PRIVATE FWR_PRIVATE_LIBDIR="${FWR_BIN_TO_LIB}/frameweir")
set_target_properties(frameweir_command PROPERTIES OUTPUT_NAME frameweir)
