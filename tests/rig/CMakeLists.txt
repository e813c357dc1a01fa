fwr_test(pto)
fwr_test(pto_errors)
fwr_test(pto_properties)
fwr_test(rig_fit)
