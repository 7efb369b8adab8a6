farhop_suite(io farhop_io)
