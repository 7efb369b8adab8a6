farhop_ranks_suite(rma LAYOUTS 1 3 2x2 3x1 LIBRARIES farhop_rma)
