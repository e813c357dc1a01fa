fwr_test(pairing DEVICES SOURCES takes.c)
fwr_test(sound_offset SOURCES takes.c)
