farhop_layer(engine PUBLIC farhop_sample farhop_model)
