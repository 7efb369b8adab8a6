farhop_suite(shard farhop_shard)
