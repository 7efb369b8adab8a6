farhop_ranks_suite(rma LAYOUTS 1 3 2x2 3x1 LIBRARIES farhop_rma)
# This layout moves gigabytes.
set_tests_properties(rma.3x1 PROPERTIES RUN_SERIAL ON)
