farhop_ranks_suite(sample LAYOUTS 1 3 2x1 LIBRARIES farhop_sample)
