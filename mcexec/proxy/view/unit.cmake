file(GLOB view_test_sources CONFIGURE_DEPENDS
     ${CMAKE_CURRENT_LIST_DIR}/*.cpp ${PROJECT_SOURCE_DIR}/test/unit/view/*.cpp)
foreach(name card_record record_draft topology_record)
    list(APPEND view_test_sources ${PROJECT_SOURCE_DIR}/ihk/lib/${name}.cpp)
endforeach()
nagi_unit_test(view LIBRARIES fmt::fmt SOURCES ${view_test_sources})
target_compile_definitions(view PRIVATE NAGI_PAGE_SHIFT=12)
target_include_directories(view PRIVATE ${arch})
