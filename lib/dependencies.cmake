set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
# Not CONFIG: EL9's Boost has no package file, and only CMake's own module finds it.
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 OLD)
endif()
find_package(Boost 1.74 REQUIRED COMPONENTS iostreams program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(hwy REQUIRED)

# Makes the target farhop_dep::NAME for a library that ships no usable CMake package.
function(farhop_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(farhop_dep::${name} UNKNOWN IMPORTED)
  set_target_properties(farhop_dep::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

farhop_find_library(metis metis.h)
farhop_find_library(xxhash xxhash.h)
farhop_find_library(zip zip.h)
# Debian's package file for oneDNN asks for OpenCL headers, which the CPU kernels don't need.
farhop_find_library(dnnl oneapi/dnnl/dnnl.hpp)
