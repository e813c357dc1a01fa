# Finds nvjpeg.h: in the CUDA toolkit, in NVIDIA's Python package, or where `tools/packages nvjpeg`
# has put it. The library itself is opened at run time.

set(FWR_HAVE_NVJPEG OFF)
if(FWR_HAVE_CUDA)
  set(folders ${CUDAToolkit_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/build-nvjpeg/nvidia)
  if(NOT FWR_NVJPEG_INCLUDE_DIR)
    execute_process(COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
      OUTPUT_VARIABLE packages ERROR_QUIET)
    list(APPEND folders ${packages})
  endif()
  find_path(FWR_NVJPEG_INCLUDE_DIR nvjpeg.h HINTS ${folders} NO_CMAKE_FIND_ROOT_PATH
    PATH_SUFFIXES cu${CUDAToolkit_VERSION_MAJOR}/include nvjpeg/include NO_DEFAULT_PATH
    DOC "The folder of nvjpeg.h")

  if(FWR_NVJPEG_INCLUDE_DIR)
    set(FWR_HAVE_NVJPEG ON)
  else()
    message(NOTICE "frameweir: building without JPEG on the GPU; it needs nvjpeg.h, which "
      "`tools/packages nvjpeg` fetches")
  endif()
endif()
