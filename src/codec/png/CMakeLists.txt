include(../../stages/filter/Rows.cmake)
fwr_row_sources(encoder.c)
