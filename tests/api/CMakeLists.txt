# It has a main of its own, which starts the public Cluster.
farhop_ranks_suite(api LAYOUTS 1 2x2 LIBRARIES farhop::farhop farhop_shard)
