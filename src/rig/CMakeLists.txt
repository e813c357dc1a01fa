file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
fwr_sources(${sources})

# The correlation of patches only reads pyramids and writes its caller's own buffers. Instrumented
# for ThreadSanitizer, it would take longer than all other tests together.
if(FWR_SANITIZE MATCHES thread)
  set_source_files_properties(calibrate/patch_match.c TARGET_DIRECTORY frameweir_objects
    PROPERTIES COMPILE_OPTIONS "-fno-sanitize=thread;-O3")
endif()
