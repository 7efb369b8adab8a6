set(scripts ${CMAKE_INSTALL_DATADIR}/farhop/slurm)
install(PROGRAMS partition.sbatch sample.sbatch infer.sbatch serve.sbatch python.sbatch
                 partition-and-infer common.sh DESTINATION ${scripts})

set(modules ${CMAKE_INSTALL_DATADIR}/modulefiles/farhop)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE module_to_prefix
           BASE_DIRECTORY ${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/farhop)
configure_file(modulefile.in ${PROJECT_VERSION} @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${PROJECT_VERSION} DESTINATION ${modules})
