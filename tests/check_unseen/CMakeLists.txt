if(NOT TARGET frameweir_probe)
  return()
endif()

enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(objects)
foreach(name actuary auction climate grader indexer kiosk lattice mixer narrator parser planner
    player plotter radar recorder renderer scanner scope shipper solver speller stereo surveyor
    tiler titler tracker trader trainer)
  list(APPEND objects ${name}.o)
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -g -std=c++17 ${FWR_NVCC_FLAGS} -Xcompiler=-fPIC
      -MD -MF ${name}.d -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.o
      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu
    DEPENDS ${name}.cu DEPFILE ${name}.d VERBATIM)
endforeach()
fwr_check_program(check_applications main.cpp query.cpp service.cpp ${objects})
target_link_libraries(check_applications PRIVATE CUDA::cudart_static CUDA::cuda_driver)

fwr_test(check_unseen CUDA_ONLY TIMEOUT 300)
target_include_directories(test_check_unseen PRIVATE ../check)
target_link_libraries(test_check_unseen PRIVATE test_check_runs)
add_dependencies(test_check_unseen check_applications)
