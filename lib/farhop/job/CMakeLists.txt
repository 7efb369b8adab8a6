farhop_layer(job PUBLIC farhop_sample farhop_model PRIVATE nlohmann_json::nlohmann_json)
