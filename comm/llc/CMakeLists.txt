find_package(fmt REQUIRED)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix)
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET libibverbs)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(llc-sources INTERFACE)
target_sources(llc-sources INTERFACE ${sources})
target_include_directories(llc-sources INTERFACE ${arch})
target_link_libraries(llc-sources INTERFACE fmt::fmt PkgConfig::PMIX PkgConfig::VERBS uti xpmem)

add_library(llc SHARED)
target_include_directories(llc PUBLIC include)
target_link_libraries(llc PRIVATE llc-sources)
target_compile_options(llc PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
# Its handler for faults, and the thread that hears of unmaps, outlast every context.
target_link_options(llc PRIVATE -Wl,--no-undefined,-z,nodelete
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
# As one unit it compiles in a third of the time, and the compiler sees across the layers.
set_target_properties(llc PROPERTIES SOVERSION 1 VERSION 1.0.0 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
    # PMIx asks for a search path, which a package must not have.
    set_target_properties(PkgConfig::PMIX PROPERTIES INTERFACE_LINK_OPTIONS "")
else()
    set_target_properties(llc PROPERTIES INSTALL_RPATH $ORIGIN)
endif()

# The linter and editors want a command for each file.
add_library(llc-files OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(llc-files PRIVATE llc-sources)

configure_file(api/llc.pc.in llc.pc @ONLY)
install(TARGETS llc)
install(FILES include/llc.h TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/llc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/llc.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/llc/examples)

nagi_unit_test(llc-test SOURCES plan/balance.cpp plan/crossover.cpp plan/schedule.cpp
               ${PROJECT_SOURCE_DIR}/test/unit/llc/plan_test.cpp)
