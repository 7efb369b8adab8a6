farhop_ranks_suite(engine LAYOUTS 1 3 2x2 LIBRARIES farhop_engine)
