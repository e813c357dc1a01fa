fwr_sources(kernel.c)
if(NOT FWR_HAVE_CUDA)
  return()
endif()

# NVRTC is handed the header of the arguments from memory, so it need not be installed.
set(header ${PROJECT_SOURCE_DIR}/include/frameweir/kernel_args.h)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/fwr_kernel_args_header.c)
add_custom_command(OUTPUT ${embedded} DEPENDS ${header} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSYMBOL=fwr_kernel_args_header -DINPUT=${header} -DOUTPUT=${embedded}
    -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_custom_target(fwr_kernel_args_header DEPENDS ${embedded})
add_dependencies(frameweir_objects fwr_kernel_args_header)

fwr_sources(cache_key.c code.c compile.c function_launcher.c graph_launcher.c graph_validate.c
  module_launcher.c nvrtc.c ptx.c ${embedded})
