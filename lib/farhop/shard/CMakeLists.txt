farhop_layer(shard PUBLIC farhop_io PRIVATE nlohmann_json::nlohmann_json)
