include(../tutorial/CodeBlocks.cmake)

set(test_labels address thread)
fwr_test(batch)
target_link_options(test_batch PRIVATE -Wl,--wrap=fwr_device_open -Wl,--wrap=fwr_cuda_device_count)

# The manual's commands and its program, taken from its text.
set(test_labels "")
set(page ${CMAKE_CURRENT_BINARY_DIR}/page)
fwr_extract(batch.md ${page} card.sh fields.sh card.sbatch card.c)
add_executable(batch_page ${page}/card.c ${page}/card.sh ${page}/fields.sh ${page}/card.sbatch)
target_link_libraries(batch_page PRIVATE frameweir)
set_target_properties(batch_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${page})

fwr_test(batch_command DEVICES)
target_link_libraries(test_batch_command PRIVATE test_footage)
add_dependencies(test_batch_command batch_page)
