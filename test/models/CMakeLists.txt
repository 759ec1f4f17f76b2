# The C++ half of the scenes that test/host/order.t links and runs. They reach into the classes that they check.
if(NOT arch_name STREQUAL arm64)
    return()
endif()
add_compile_options(-g0 -fno-access-control -fno-threadsafe-statics -fno-use-cxa-atexit -fno-pie)

set(subjects cpu/cpu sched/clock sched/core sched/scheduler sched/task link/channel link/linked_task link/mutex
    link/signals mm/pages_lock mm/tlb process/actions)
list(TRANSFORM subjects REPLACE ".+" "${PROJECT_SOURCE_DIR}/kernel/\\0.cpp")
add_library(lwk-scenes OBJECT order/cores.cpp order/link.cpp ${subjects} ${arch}/string.S
            ${arch}/lwk/user_access.S)
target_compile_definitions(lwk-scenes PRIVATE NAGI_PAGE_SHIFT=12)
target_include_directories(lwk-scenes PRIVATE ${arch}/lwk)
target_compile_options(lwk-scenes PRIVATE ${arch_lwk_flags} -fno-exceptions -fno-rtti -fno-strict-aliasing -fwrapv
                       -Wno-invalid-offsetof)
set_target_properties(lwk-scenes PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_library(scenes STATIC order/llc.cpp ${PROJECT_SOURCE_DIR}/comm/llc/local/inbox.cpp $<TARGET_OBJECTS:lwk-scenes>)
target_include_directories(scenes PRIVATE ${arch} ${PROJECT_SOURCE_DIR}/comm/llc/include
                           ${PROJECT_SOURCE_DIR}/comm/xpmem/include)
