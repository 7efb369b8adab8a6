# A user's project. end_to_end/test_library.py builds a copy against the installed package.
cmake_minimum_required(VERSION 3.22)
project(tour CXX)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(farhop REQUIRED)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE farhop::farhop MPI::MPI_CXX)
add_executable(load load.cpp)
target_link_libraries(load PRIVATE farhop::farhop)
add_executable(typed_model typed_model.cpp)
target_link_libraries(typed_model PRIVATE farhop::farhop)
