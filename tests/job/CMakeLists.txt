farhop_ranks_suite(job LAYOUTS 1 2x1 LIBRARIES farhop_job)
