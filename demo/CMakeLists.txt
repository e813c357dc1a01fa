add_executable(demo-footage footage.c scene.c)
target_link_libraries(demo-footage PRIVATE frameweir m)
