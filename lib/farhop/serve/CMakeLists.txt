farhop_layer(serve PUBLIC farhop_job PRIVATE nlohmann_json::nlohmann_json)
