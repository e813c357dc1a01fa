# Finds the CUDA toolkit, and embeds kernels in the library as fat binaries.

set(FWR_CUDA_ARCHITECTURES "75;80;87;90;100;120" CACHE STRING
  "Machine code to embed, as far as nvcc knows it; PTX of the first is added for other GPUs")
option(FWR_CUDA_NATIVE
  "Compile only for this machine's GPUs or, if it has none, for the first architecture" OFF)

set(FWR_HAVE_CUDA OFF)
if(FWR_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(FWR_HAVE_CUDA ON)
  endif()
endif()

# fwr_native_architectures(RESULT KNOWN) lists, oldest first, the architectures of this machine's
# GPUs. If there is none, or one that is not in nvcc's list KNOWN, the first of
# FWR_CUDA_ARCHITECTURES is added, whose PTX the driver can compile.
function(fwr_native_architectures result known)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capabilities ERROR_QUIET TIMEOUT 20)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" capabilities "${capabilities}")
  list(GET FWR_CUDA_ARCHITECTURES 0 fallback)

  set(architectures)
  foreach(capability ${capabilities})
    string(REGEX REPLACE "[.\n]" "" architecture ${capability})
    if(NOT known MATCHES "sm_${architecture}\n")
      set(architecture ${fallback})
    endif()
    list(APPEND architectures ${architecture})
  endforeach()
  if(NOT architectures)
    set(architectures ${fallback})
  endif()
  list(REMOVE_DUPLICATES architectures)
  list(SORT architectures COMPARE NATURAL)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

if(FWR_HAVE_CUDA)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  set(fwr_architectures ${FWR_CUDA_ARCHITECTURES})
  if(FWR_CUDA_NATIVE)
    fwr_native_architectures(fwr_architectures "${known}")
  endif()
  list(GET fwr_architectures 0 oldest)
  set(FWR_NVCC_FLAGS -O3 -lineinfo -gencode=arch=compute_${oldest},code=compute_${oldest})
  foreach(architecture ${fwr_architectures})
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

# fwr_embed_kernels(TARGET SYMBOL FILE.cu [NVCC_FLAG...]) gives TARGET `const unsigned char
# SYMBOL[]`, for the device's module_load. Without the toolkit the array is empty, so host code needs
# no #ifdef.
function(fwr_embed_kernels target symbol source)
  # Each set of architectures has its own files, so `make` and `make test` can alternate in one
  # build directory without recompiling kernels.
  string(JOIN "-" stem ${CMAKE_CURRENT_BINARY_DIR}/${symbol} ${fwr_architectures})
  set(fatbin ${stem}.fatbin)
  set(embedded ${stem}.c)
  if(FWR_HAVE_CUDA)
    get_filename_component(source ${source} ABSOLUTE)
    add_custom_command(OUTPUT ${embedded}
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin ${FWR_NVCC_FLAGS} -Xfatbin=-compress-all
        ${ARGN}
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
