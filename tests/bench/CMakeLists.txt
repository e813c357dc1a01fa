add_executable(mock_bench mock_bench.c)
target_link_libraries(mock_bench PRIVATE bench_harness)
set_target_properties(mock_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

fwr_test(bench)
add_dependencies(test_bench mock_bench frameweir-bench)
