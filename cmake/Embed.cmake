# A script that writes the bytes of INPUT, and a NUL after them, to OUTPUT as the C array SYMBOL.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "_Alignas(16) const unsigned char ${SYMBOL}[] = {\n${bytes}0};\n")
