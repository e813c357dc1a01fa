# Each example is one file that uses the public API only.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

file(GLOB examples CONFIGURE_DEPENDS *.c)
list(FILTER examples EXCLUDE REGEX "_vulkan\\.c$")
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE frameweir Threads::Threads m)
endforeach()

if(FWR_HAVE_VULKAN)
  add_executable(share_vulkan share_vulkan.c)
  target_link_libraries(share_vulkan PRIVATE frameweir PkgConfig::VULKAN)
endif()

if(FWR_HAVE_CUDA)
  add_custom_command(OUTPUT signal.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c ${FWR_NVCC_FLAGS} -Xcompiler=-fPIC
      -I${PROJECT_SOURCE_DIR}/include -MD -MF signal.d -o ${CMAKE_CURRENT_BINARY_DIR}/signal.o
      ${CMAKE_CURRENT_SOURCE_DIR}/signal.cu
    DEPENDS signal.cu DEPFILE signal.d VERBATIM)
  add_executable(signal signal.o)
  set_target_properties(signal PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(signal PRIVATE frameweir CUDA::cudart_static stdc++)
endif()
