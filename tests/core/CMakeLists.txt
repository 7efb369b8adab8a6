farhop_suite(core farhop_core)
