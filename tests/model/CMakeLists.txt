farhop_suite(model farhop_model farhop_io hwy::hwy)
