set(test_labels address thread)

if(FWR_HAVE_VULKAN)
  add_library(share_screen STATIC screen.c)
  target_include_directories(share_screen PUBLIC ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(share_screen PUBLIC pipeline_probe test_support PkgConfig::VULKAN)

  foreach(name surfaces surface_faults)
    fwr_test(${name} DEVICES)
    target_link_libraries(test_${name} PRIVATE share_screen)
  endforeach()
  add_dependencies(test_surfaces share_vulkan)

  # Mesa's software driver keeps a block in a global. Once Vulkan has unloaded the driver, that is a
  # leak in no module that LeakSanitizer could be told to suppress; so it stays loaded.
  if(FWR_SANITIZE MATCHES address)
    find_library(FWR_LAVAPIPE vulkan_lvp)
    if(FWR_LAVAPIPE)
      foreach(program test_surfaces test_surface_faults share_vulkan)
        target_link_options(${program} PRIVATE
          LINKER:--push-state,--no-as-needed,${FWR_LAVAPIPE},--pop-state)
      endforeach()
    endif()
  endif()
endif()
