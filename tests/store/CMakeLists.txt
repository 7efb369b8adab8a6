farhop_ranks_suite(store LAYOUTS 1 5 2x2 3x1 LIBRARIES farhop_store)
