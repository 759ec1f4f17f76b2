find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_library(XXHASH xxhash REQUIRED)
find_library(ZSTD zstd REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3>=3.12)

# The unit tests cover these, and the host tests cover the whole.
file(GLOB core CONFIGURE_DEPENDS support/*.cpp copy/*.cpp state/*.cpp tree/*.cpp move/*.cpp operations/*.cpp
     commands/plan.cpp)
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
set(libraries fmt::fmt Threads::Threads ${XXHASH} ${ZSTD})

add_executable(mcstage ${sources})
target_link_libraries(mcstage PRIVATE CLI11::CLI11 PkgConfig::FUSE ${libraries})
# Full debugging information would add much to the time of the build.
target_compile_options(mcstage PRIVATE -g1)
# It runs once, and optimising the option parser takes longer than all the rest.
set_source_files_properties(commands/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS mcstage)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/mcstage.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/mcstage DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/mcstage/*.cpp)
nagi_unit_test(mcstage-test SOURCES ${tests} ${core} LIBRARIES ${libraries})
