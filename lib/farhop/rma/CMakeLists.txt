farhop_layer(rma PUBLIC farhop_core PRIVATE MPI::MPI_CXX)

# The site's Open MPI settings are read before MPI starts, when it can't yet be asked for them.
get_filename_component(mpi_programs "${MPIEXEC_EXECUTABLE}" DIRECTORY)
find_program(OMPI_INFO ompi_info HINTS ${mpi_programs} REQUIRED)
execute_process(COMMAND ${OMPI_INFO} --path sysconfdir --parsable OUTPUT_VARIABLE mpi_settings
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "path:sysconfdir:" "" mpi_settings "${mpi_settings}")
set_source_files_properties(environment.cpp PROPERTIES
                            COMPILE_DEFINITIONS FARHOP_MPI_SYSCONFDIR="${mpi_settings}")
