farhop_layer(sample PUBLIC farhop_store)
