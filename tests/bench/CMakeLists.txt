add_executable(trial_bench trial_bench.c)
target_link_libraries(trial_bench PRIVATE bench_harness)
set_target_properties(trial_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

fwr_test(bench)
add_dependencies(test_bench trial_bench frameweir-bench)
