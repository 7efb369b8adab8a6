farhop_layer(rma PUBLIC farhop_core PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})

# The site's Open MPI settings are read before MPI starts, when it can't yet be asked for them.
# Another MPI has no ompi_info, and no such settings.
get_filename_component(mpi_programs "${MPIEXEC_EXECUTABLE}" DIRECTORY)
find_program(OMPI_INFO ompi_info HINTS ${mpi_programs})
execute_process(COMMAND ${OMPI_INFO} --path sysconfdir --parsable OUTPUT_VARIABLE mpi_settings
                OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE "path:sysconfdir:" "" mpi_settings "${mpi_settings}")
set_source_files_properties(library.cpp PROPERTIES COMPILE_DEFINITIONS
  "FARHOP_MPI_SYSCONFDIR=\"${mpi_settings}\";FARHOP_MPI_LIBRARY=\"${MPI_mpi_LIBRARY}\"")
