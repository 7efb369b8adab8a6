farhop_layer(io PUBLIC farhop_core PRIVATE HDF5::HDF5 nlohmann_json::nlohmann_json)
