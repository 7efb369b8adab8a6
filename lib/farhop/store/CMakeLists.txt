farhop_layer(store PUBLIC farhop_shard farhop_rma)

# The cache's index counts bits for every remote row. Each x86 processor since 2008 can.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(farhop_store PRIVATE -mpopcnt)
endif()
