# Finds the CUDA toolkit, and embeds kernels in the library as fat binaries.

set(FWR_CUDA_ARCHITECTURES "75;80;87;90;100;120" CACHE STRING
  "Machine code to embed, as far as nvcc knows it; PTX of the first is added for other cards")

set(FWR_HAVE_CUDA OFF)
if(FWR_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(FWR_HAVE_CUDA ON)
  endif()
endif()

if(FWR_HAVE_CUDA)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  list(GET FWR_CUDA_ARCHITECTURES 0 oldest)
  set(FWR_NVCC_FLAGS -O3 -lineinfo -gencode=arch=compute_${oldest},code=compute_${oldest})
  foreach(architecture ${FWR_CUDA_ARCHITECTURES})
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND FWR_NVCC_FLAGS -gencode=arch=compute_${architecture},code=sm_${architecture})
    endif()
  endforeach()
  if(FWR_WERROR)
    list(APPEND FWR_NVCC_FLAGS --Werror=all-warnings)
  endif()
else()
  message(NOTICE "frameweir: building the CPU device only; the CUDA device needs the CUDA toolkit, "
    "12 or later")
endif()

# fwr_embed_kernels(TARGET SYMBOL FILE.cu) gives TARGET `const unsigned char SYMBOL[]`, for the
# device's module_load. Without the toolkit the array is empty, so host code needs no #ifdef.
function(fwr_embed_kernels target symbol source)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.fatbin)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  if(FWR_HAVE_CUDA)
    get_filename_component(source ${source} ABSOLUTE)
    add_custom_command(OUTPUT ${embedded}
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin ${FWR_NVCC_FLAGS} -Xfatbin=-compress-all
        -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
        -MD -MF ${fatbin}.d -MT ${embedded} -o ${fatbin} ${source}
      COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${fatbin} -DOUTPUT=${embedded}
        -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
      DEPENDS ${source} DEPFILE ${fatbin}.d COMMENT "Compiling the kernels of ${symbol}" VERBATIM)
  else()
    file(CONFIGURE OUTPUT ${embedded} CONTENT "const unsigned char ${symbol}[1] = {0};\n")
  endif()
  add_custom_target(${symbol} DEPENDS ${embedded})
  add_dependencies(${target} ${symbol})
  target_sources(${target} PRIVATE ${embedded})
endfunction()
