cmake_minimum_required(VERSION 3.22)
project(farhop VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Neighbour sampling and GNN inference on graphs too large for one machine")

set(FARHOP_TESTS AUTO CACHE STRING "Build the tests: ON, OFF, or AUTO if their tools are found")
option(FARHOP_WERROR "Treat warnings as errors" OFF)
set(FARHOP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# An installed program keeps finding the modules or environment that it was built against.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include(GNUInstallDirs)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fno-semantic-interposition $<$<BOOL:${FARHOP_WERROR}>:-Werror>)
# GCC 12 sees faults inside std::string and std::vector where there are none.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
if(FARHOP_SANITIZE)
  add_compile_options(-fsanitize=${FARHOP_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FARHOP_SANITIZE})
endif()

include(lib/dependencies.cmake)
add_subdirectory(lib)
add_subdirectory(partition)
add_subdirectory(apps)
add_subdirectory(slurm)
add_subdirectory(bench)
set(with_tests ${FARHOP_TESTS})
if(FARHOP_TESTS STREQUAL AUTO)
  find_package(doctest QUIET)
  find_program(FARHOP_TEST_PYTHON python3 HINTS /usr/bin)
  if(NOT doctest_FOUND OR NOT FARHOP_TEST_PYTHON)
    message(STATUS "Leaving out the tests, which need doctest and Python")
    set(with_tests OFF)
  endif()
endif()
if(with_tests)
  enable_testing()
  add_subdirectory(tests)
endif()

install(DIRECTORY data/demo DESTINATION ${CMAKE_INSTALL_DATADIR}/farhop)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The farhop project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "Partitions a graph into shards, which MPI ranks hold in one-sided
windows to sample neighbourhoods, run PyG models and answer requests.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# The libraries are read from the binaries, which don't show the need for mpirun.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, slurm-client")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
