# Arrow's include folder may hold other copies of our libraries, so only this layer sees it.
if(with_parquet)
  add_library(farhop_parquet STATIC arrow_cells.cpp arrow_reader.cpp)
  target_link_libraries(farhop_parquet PRIVATE Parquet::parquet_shared Arrow::arrow_shared)
else()
  add_library(farhop_parquet STATIC absent.cpp)
endif()
target_link_libraries(farhop_parquet PUBLIC farhop_core)
