file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(farhop ${sources})
target_link_libraries(farhop PRIVATE farhop_job farhop_partition farhop_parquet
                                     Boost::program_options nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp doctor_command.cpp PROPERTIES
                            COMPILE_DEFINITIONS FARHOP_VERSION="${PROJECT_VERSION}")
install(TARGETS farhop)

add_custom_command(TARGET farhop POST_BUILD VERBATIM
                   COMMAND farhop --man-page > farhop.1
                   COMMAND farhop --bash-completion > farhop.bash
                   BYPRODUCTS farhop.1 farhop.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/farhop.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/farhop.bash RENAME farhop
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
