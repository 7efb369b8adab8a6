farhop_layer(output PUBLIC farhop_engine PRIVATE nlohmann_json::nlohmann_json)
