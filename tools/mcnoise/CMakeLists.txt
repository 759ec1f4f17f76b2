include(${PROJECT_SOURCE_DIR}/common/CMakeLists.txt)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
include_directories(${arch}/tools)

set(sources analysis.cpp causes.cpp cpus.cpp periods.cpp projection.cpp spectrum.cpp)

add_executable(mcnoise main.cpp commands.cpp compare.cpp disturbance.cpp injector.cpp measure.cpp output.cpp
               page.cpp probe.cpp result.cpp tables.cpp ${sources})
target_link_libraries(mcnoise PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads nagi-html)
target_compile_options(mcnoise PRIVATE -g1)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS mcnoise)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/mcnoise.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/mcnoise DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/mcnoise/*.cpp)
nagi_unit_test(mcnoise-test SOURCES ${tests} ${sources} LIBRARIES fmt::fmt)
