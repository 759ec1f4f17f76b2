include(${PROJECT_SOURCE_DIR}/common/CMakeLists.txt)
find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(date REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED uc)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV csv REQUIRED)
find_library(INIH inih REQUIRED)

# The unit tests cover these, and the host tests cover the whole.
set(core job.cpp predictor.cpp read/dates.cpp read/lines.cpp read/numbers.cpp read/rows.cpp read/text.cpp
    replay/forecast.cpp replay/machine.cpp replay/policies.cpp replay/queue.cpp replay/simulation.cpp
    report/measures.cpp report/statistics.cpp read/columns.cpp read/pbs.cpp read/readers.cpp read/records.cpp
    read/samples.cpp read/swf.cpp read/table.cpp read/alignment.cpp read/grid_engine.cpp read/lsf.cpp
    read/sacct_json.cpp read/sacct_rows.cpp read/tres.cpp store/identity.cpp)
set(libraries Boost::headers date::date-tz fmt::fmt ICU::uc nlohmann_json::nlohmann_json ZLIB::ZLIB ${CSV})

add_executable(mcjobs ${core} charge.cpp commands.cpp import.cpp list.cpp main.cpp output.cpp predict.cpp
    tariff.cpp replay/options.cpp replay/replay.cpp report/document.cpp report/outliers.cpp report/report.cpp
    report/resources.cpp report/usage.cpp store/schema.cpp store/sqlite.cpp store/writer.cpp)
target_link_libraries(mcjobs PRIVATE ${libraries} CLI11::CLI11 nagi-html SQLite::SQLite3 ${INIH})
# Full debugging information for so many templates would add half to the time of the build.
target_compile_options(mcjobs PRIVATE -g1)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# The date library leaves a value unset when it fails to parse, and then discards what it made of it.
set_source_files_properties(read/dates.cpp PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)

install(TARGETS mcjobs)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/mcjobs.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/mcjobs DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/mcjobs/*.cpp)
nagi_unit_test(mcjobs-test SOURCES ${tests} ${core} LIBRARIES ${libraries})
