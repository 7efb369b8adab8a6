farhop_layer(store PUBLIC farhop_shard farhop_rma)
