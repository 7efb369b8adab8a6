find_package(doctest REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set(source_dir_definition FARHOP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(test_main PUBLIC ${source_dir_definition})

# Makes a doctest suite from the sources of the current folder. Further arguments are libraries.
function(farhop_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS unit)
endfunction()

add_library(test_ranks_main STATIC support/ranks_main.cpp)
target_link_libraries(test_ranks_main PUBLIC doctest::doctest farhop_rma)
target_include_directories(test_ranks_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_ranks_main INTERFACE ${source_dir_definition})

# The same for a suite that every rank runs. Each LAYOUT is a rank count, or HOSTSxRANKS.
function(farhop_ranks_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "LAYOUTS;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_ranks_main ${suite_LIBRARIES})
  foreach(layout ${suite_LAYOUTS})
    add_test(NAME ${name}.${layout} COMMAND ${PROJECT_SOURCE_DIR}/tests/tools/onranks ${layout}
                                            $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}.${layout} PROPERTIES
                         TIMEOUT 180 LABELS "unit;mpi" SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

foreach(suite core io shard rma store sample model engine serve job api partition fuzz end_to_end)
  add_subdirectory(${suite})
endforeach()

# An end-to-end test builds these against the installed package. This gives linters their flags.
add_library(test_consumer OBJECT EXCLUDE_FROM_ALL consumer/tour.cpp consumer/load.cpp
            consumer/typed_model.cpp)
target_link_libraries(test_consumer PRIVATE farhop::farhop MPI::MPI_CXX)
