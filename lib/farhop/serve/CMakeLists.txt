farhop_layer(serve PUBLIC farhop_engine PRIVATE nlohmann_json::nlohmann_json)
