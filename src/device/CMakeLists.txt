fwr_sources(device.c cpu/cpu.c)
add_subdirectory(cuda)
