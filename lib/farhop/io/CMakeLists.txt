farhop_layer(io PUBLIC farhop_core PRIVATE farhop_parquet Boost::iostreams farhop_dep::zip
             HDF5::HDF5 nlohmann_json::nlohmann_json)
