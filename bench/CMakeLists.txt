# The benchmark's side that uses the public library. It is not installed.
add_executable(bench_loader loader.cpp)
target_link_libraries(bench_loader PRIVATE farhop::farhop)
