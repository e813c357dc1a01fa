# The tutorial's files are taken from its text, and its program is built as a reader would build it.
set(document ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
set(folder ${CMAKE_CURRENT_BINARY_DIR})
foreach(name blur.c blur.cu blur.h)
  add_custom_command(OUTPUT ${name} DEPENDS ${document} Extract.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DDOCUMENT=${document} -DOUTPUT=${folder}/${name}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/Extract.cmake)
endforeach()

add_executable(tutorial_blur ${folder}/blur.c ${folder}/blur.cu ${folder}/blur.h)
target_link_libraries(tutorial_blur PRIVATE frameweir)
set_target_properties(tutorial_blur PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

fwr_test(tutorial DEVICES)
add_dependencies(test_tutorial tutorial_blur record frameweir_command)
