find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_library(XXHASH xxhash REQUIRED)
find_library(ZSTD zstd REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3>=3.12)

set(sources archive.cpp attributes.cpp contents.cpp copy.cpp files.cpp inputs.cpp journal.cpp locks.cpp mover.cpp
    names.cpp packed.cpp plan.cpp progress.cpp recovery.cpp settle.cpp tree.cpp workspace.cpp)
set(libraries fmt::fmt Threads::Threads ${XXHASH} ${ZSTD})

add_executable(mcstage main.cpp commands.cpp job.cpp keeper.cpp requests.cpp upgrade.cpp view.cpp ${sources})
target_link_libraries(mcstage PRIVATE CLI11::CLI11 PkgConfig::FUSE ${libraries})
# It runs once, and optimising the option parser takes longer than all the rest.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")

install(TARGETS mcstage)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/mcstage.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/mcstage DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/mcstage/*.cpp)
nagi_unit_test(mcstage-test SOURCES ${tests} ${sources} LIBRARIES ${libraries})
