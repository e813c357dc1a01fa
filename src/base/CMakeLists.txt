file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

# These change the whole process, so only the command has them; see cli/CMakeLists.txt.
list(FILTER sources EXCLUDE REGEX "/os/(process|signals)\\.c$")
fwr_sources(${sources})
