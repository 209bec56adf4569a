add_subdirectory(interfaces)

add_library(peer_model MODULE EXCLUDE_FROM_ALL peer_model.cpp)
set_target_properties(peer_model PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(peer_model PRIVATE jaunt_internal)
