farhop_suite(model farhop_model farhop_io hwy::hwy)

# oneDNN has other kernels for CPUs without AVX-512.
add_test(NAME model_avx2 COMMAND test_model "--test-case=*bits*,bfloat16*,*no thread*")
set_tests_properties(model_avx2 PROPERTIES TIMEOUT 300 LABELS unit
                     ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
