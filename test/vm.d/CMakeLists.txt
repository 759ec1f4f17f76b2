add_library(give-way MODULE give-way.cpp)
set_target_properties(give-way PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
