fwr_sources(cache.c deferred_free.c device.c cpu/cpu.c)
add_subdirectory(cuda)
