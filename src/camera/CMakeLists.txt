file(GLOB sources CONFIGURE_DEPENDS *.c)
fwr_sources(${sources})

# Generated while configuring, so that clang-tidy finds the headers without a build.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/new)
foreach(name dji insta360)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.proto)
  execute_process(COMMAND ${FWR_PROTOC} --c_out=${generated}/new ${name}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  foreach(file ${name}.pb-c.c ${name}.pb-c.h)
    file(COPY_FILE ${generated}/new/${file} ${generated}/${file} ONLY_IF_DIFFERENT)
  endforeach()
  fwr_sources(${generated}/${name}.pb-c.c)
endforeach()
target_include_directories(frameweir_objects SYSTEM PRIVATE ${generated})
