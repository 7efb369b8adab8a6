farhop_layer(job PUBLIC farhop_output farhop_serve)
