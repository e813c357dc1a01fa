fwr_sources(cache.c device.c cpu/cpu.c)
add_subdirectory(cuda)
