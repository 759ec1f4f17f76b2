include(${PROJECT_SOURCE_DIR}/common/CMakeLists.txt)
find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(date REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED uc)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV csv REQUIRED)
find_library(INIH inih REQUIRED)

# The unit tests cover these, and the host tests cover the whole.
file(GLOB readers CONFIGURE_DEPENDS read/*.cpp)
set(core model/job.cpp text/dates.cpp text/lines.cpp text/numbers.cpp text/rows.cpp text/text.cpp ${readers}
    store/identity.cpp predict/predictor.cpp report/measures.cpp report/statistics.cpp
    replay/forecast.cpp replay/machine.cpp replay/policies.cpp replay/queue.cpp replay/simulation.cpp)
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
set(libraries Boost::headers date::date-tz fmt::fmt ICU::uc nlohmann_json::nlohmann_json ZLIB::ZLIB ${CSV})

add_executable(mcjobs ${sources})
target_link_libraries(mcjobs PRIVATE ${libraries} CLI11::CLI11 nagi-html SQLiteCpp SQLite::SQLite3 ${INIH})
# Full debugging information for so many templates would add half to the time of the build.
target_compile_options(mcjobs PRIVATE -g1)
set_source_files_properties(commands/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# The date library leaves a value unset when it fails to parse, and then discards what it made of it.
set_source_files_properties(text/dates.cpp PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)

install(TARGETS mcjobs)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/mcjobs.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/mcjobs DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/mcjobs/*.cpp)
set_source_files_properties(${PROJECT_SOURCE_DIR}/test/unit/mcjobs/reading_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS SAMPLES="${PROJECT_SOURCE_DIR}/test/data/mcjobs")
nagi_unit_test(mcjobs-test SOURCES ${tests} ${core} LIBRARIES ${libraries})
