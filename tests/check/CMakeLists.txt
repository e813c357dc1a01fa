add_compile_options(-Wno-missing-field-initializers)
set(test_labels address)
foreach(name explain replay work)
  fwr_test(check_${name})
  target_link_libraries(test_check_${name} PRIVATE frameweir_explain)
endforeach()
set(test_labels "")

if(NOT TARGET frameweir_probe)
  return()
endif()

# The programs under test are built as their authors would, with no sanitizer.
enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
function(fwr_check_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -g -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX CXX_STANDARD 20 SKIP_BUILD_RPATH ON)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endfunction()

foreach(name hangs mixed correct)
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -g -std=c++17 ${FWR_NVCC_FLAGS} -Xcompiler=-fPIC
      -MD -MF ${name}.d -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.o
      ${CMAKE_CURRENT_SOURCE_DIR}/programs/${name}.cu
    DEPENDS programs/${name}.cu DEPFILE ${name}.d VERBATIM)
endforeach()
fwr_check_program(check_cases hangs.o mixed.o correct.o)
target_link_libraries(check_cases PRIVATE CUDA::cudart_static CUDA::cuda_driver)

# As one unit: nvcc takes seconds to read the C++ headers, for each file and architecture.
file(GLOB applications CONFIGURE_DEPENDS applications/*.cu)
list(TRANSFORM applications REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN applications "" includes)
file(CONFIGURE OUTPUT applications.cu CONTENT "${includes}")
add_custom_command(OUTPUT applications.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c -g -std=c++17 ${FWR_NVCC_FLAGS} -Xcompiler=-fPIC
    -MD -MF applications.d -o ${CMAKE_CURRENT_BINARY_DIR}/applications.o
    ${CMAKE_CURRENT_BINARY_DIR}/applications.cu
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/applications.cu DEPFILE applications.d VERBATIM)
fwr_check_program(check_applications applications/main.cpp applications/unload_in_forked_worker.cpp
  applications.o)
target_link_libraries(check_applications PRIVATE CUDA::cudart_static CUDA::cuda_driver)

fwr_check_program(check_host_waits programs/host_waits.cpp)
target_link_libraries(check_host_waits PRIVATE CUDA::cuda_driver)

add_library(test_check_runs STATIC host_cases.c runs.c)
target_link_libraries(test_check_runs PUBLIC test_support)
add_dependencies(test_check_runs frameweir_command check_host_waits)

fwr_test(check_gpu CUDA_ONLY TIMEOUT 560)
target_link_libraries(test_check_gpu PRIVATE test_check_runs)
add_dependencies(test_check_gpu check_applications check_cases record cancel signal stitch_yuv)

add_library(check_mock_cuda SHARED mock_cuda.c)
target_include_directories(check_mock_cuda SYSTEM
  PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${FWR_CUPTI_INCLUDE_DIR})
target_compile_options(check_mock_cuda PRIVATE -fno-sanitize=all -Wno-unused-parameter)
target_link_options(check_mock_cuda PRIVATE -fno-sanitize=all)
target_link_libraries(check_mock_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(check_mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/check_mock_cuda)
add_custom_command(TARGET check_mock_cuda POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1
    ${PROJECT_BINARY_DIR}/tests/check_mock_cuda/libcupti.so.${CUDAToolkit_VERSION_MAJOR})

fwr_test(check_waits)
target_link_libraries(test_check_waits PRIVATE test_check_runs)
add_dependencies(test_check_waits check_mock_cuda)

fwr_check_program(check_interposer_stress programs/interposer_stress.c)
target_compile_options(check_interposer_stress PRIVATE -fno-builtin)
set_target_properties(check_interposer_stress PROPERTIES C_VISIBILITY_PRESET default)
fwr_test(check_command)
target_link_libraries(test_check_command PRIVATE test_check_runs)
add_dependencies(test_check_command check_mock_cuda check_interposer_stress)

# One architecture for each encoding, and the newest.
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
set(cubins)
foreach(architecture 75 80 90 120)
  if(known MATCHES "sm_${architecture}\n")
    list(APPEND cubins ${CMAKE_CURRENT_BINARY_DIR}/loops-${architecture}.cubin)
    add_custom_command(OUTPUT loops-${architecture}.cubin
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -cubin -arch=sm_${architecture}
        -o loops-${architecture}.cubin ${CMAKE_CURRENT_SOURCE_DIR}/programs/loops.cu
      DEPENDS programs/loops.cu VERBATIM)
  endif()
endforeach()
fwr_test(check_cubin SOURCES ${PROJECT_SOURCE_DIR}/check/probe/cubin.c ${cubins})
target_include_directories(test_check_cubin PRIVATE ${PROJECT_SOURCE_DIR}/check)
