# Its symbols have no versions, as those of XPMEM's library have none.
add_library(xpmem SHARED xpmem.cpp)
target_include_directories(xpmem PUBLIC include)
target_compile_options(xpmem PRIVATE -fno-exceptions -fvisibility-inlines-hidden)
target_link_options(xpmem PRIVATE -Wl,--no-undefined,--as-needed)
set_target_properties(xpmem PROPERTIES SOVERSION 0 VERSION 0.0.0)
install(TARGETS xpmem)
install(FILES include/xpmem.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/xpmem.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)

# Build scripts ask for a release of XPMEM, under either name.
set(interface_version 2.6.5)
foreach(name xpmem cray-xpmem)
    configure_file(xpmem.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
