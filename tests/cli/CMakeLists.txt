set(test_labels address)

add_library(test_command STATIC command.c clips.c)
target_link_libraries(test_command PUBLIC test_support)
add_dependencies(test_command frameweir_command)

fwr_test(cli_usage)
fwr_test(cli_metadata TIMEOUT 300)
fwr_test(cli_files DEVICES)
fwr_test(cli_stitch DEVICES)
fwr_test(cli_views DEVICES)
fwr_test(cli_run DEVICES)
fwr_test(cli_colour DEVICES)
target_link_libraries(test_cli_colour PRIVATE test_command PkgConfig::LCMS2)
fwr_test(cli_outputs DEVICES)
fwr_test(cli_photographs DEVICES TIMEOUT 300)
fwr_test(cli_replace)
fwr_test(cli_device FAKE)

set(test_labels address thread)
fwr_test(cli_job DEVICES)

set(test_labels "")
fwr_test(cli_samples DEVICES TIMEOUT 300)

foreach(name usage metadata files stitch views run job outputs replace device photographs samples)
  target_link_libraries(test_cli_${name} PRIVATE test_command)
endforeach()
