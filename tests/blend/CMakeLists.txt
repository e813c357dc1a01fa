set(shoot shoot.c ../stitch/studio.c)
fwr_test(blend_light DEVICES SOURCES ${shoot})
fwr_test(blend_seams DEVICES SOURCES ${shoot})
fwr_test(blend_hugin DEVICES SOURCES ${shoot} ../stitch/oracle.c)
