# libFuzzer comes with Clang, whichever compiler builds the rest. The targets are built with the unit tests.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(clang clang++ -std=c++20 -O1 -gline-tables-only -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}
          -I${PROJECT_BINARY_DIR}/generated -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

# nagi_fuzzer(NAME SOURCES...) builds NAME.cpp with the code under test, whose paths start at the root.
function(nagi_fuzzer name)
    foreach(source test/fuzz/${name}.cpp ${ARGN})
        string(MAKE_C_IDENTIFIER ${name}/${source} stem)
        set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.o)
        add_custom_command(OUTPUT ${object} DEPENDS ${PROJECT_SOURCE_DIR}/${source} DEPFILE ${object}.d
                           COMMAND ${clang} -MD -MF ${object}.d -c -o ${object} ${PROJECT_SOURCE_DIR}/${source})
        list(APPEND objects ${object})
    endforeach()
    add_custom_command(OUTPUT ${name} DEPENDS ${objects} COMMAND ${clang} -o ${name} ${objects} -lfmt)
    add_custom_target(fuzz-${name} DEPENDS ${name})
    add_dependencies(unit-tests fuzz-${name})
endfunction()

nagi_fuzzer(elf mcexec/program/elf_file.cpp)
nagi_fuzzer(program mcexec/program/program.cpp mcexec/program/elf_file.cpp)
nagi_fuzzer(lists ihk/lib/lists.cpp)
nagi_fuzzer(size)

add_executable(print-arguments EXCLUDE_FROM_ALL print-arguments.c)
add_dependencies(fuzz-program print-arguments)
