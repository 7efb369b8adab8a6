farhop_ranks_suite(serve LAYOUTS 1 2x1 LIBRARIES farhop_serve)
