if(NOT TARGET frameweir_probe)
  return()
endif()

enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# As one unit: nvcc takes seconds to read the C++ headers, for each file and architecture.
file(GLOB applications CONFIGURE_DEPENDS *.cu)
list(TRANSFORM applications REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN applications "" includes)
file(CONFIGURE OUTPUT applications.cu CONTENT "${includes}")
add_custom_command(OUTPUT applications.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -g -std=c++17 ${FWR_NVCC_FLAGS} -Xcompiler=-fPIC
    -MD -MF applications.d -o ${CMAKE_CURRENT_BINARY_DIR}/applications.o
    ${CMAKE_CURRENT_BINARY_DIR}/applications.cu
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/applications.cu DEPFILE applications.d VERBATIM)
fwr_check_program(check_applications main.cpp query.cpp service.cpp applications.o)
target_link_libraries(check_applications PRIVATE CUDA::cudart_static CUDA::cuda_driver)

fwr_test(check_unseen CUDA_ONLY TIMEOUT 300)
target_include_directories(test_check_unseen PRIVATE ../check)
target_link_libraries(test_check_unseen PRIVATE test_check_runs)
add_dependencies(test_check_unseen check_applications)
