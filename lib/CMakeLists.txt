# Makes farhop_NAME from the sources of the current folder. Further arguments say what it links,
# which is how the layers are kept: a folder can call only what it names.
function(farhop_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(farhop_${name} STATIC ${sources})
  target_include_directories(farhop_${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(farhop_${name} ${ARGN})
endfunction()

foreach(layer core parquet io shard rma store sample model engine output serve job api)
  add_subdirectory(farhop/${layer})
endforeach()
