file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(farhop_partition STATIC ${sources})
target_include_directories(farhop_partition PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(farhop_partition PUBLIC farhop_shard PRIVATE farhop_dep::metis
                                                           tomlplusplus::tomlplusplus)
