# fwr_row_sources(FILE...) adds files whose loops over rows are left to the compiler to vectorise.
# It does that only if it may compare floats ahead of a branch.
function(fwr_row_sources)
  fwr_sources(${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY frameweir_objects PROPERTIES
    COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno;-ffp-contract=fast;$<$<NOT:$<CONFIG:Debug>>:-O3>")
endfunction()
