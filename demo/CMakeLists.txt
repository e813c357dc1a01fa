add_executable(demo-render render.c scene.c)
target_link_libraries(demo-render PRIVATE frameweir m)
