file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(farhop ${sources})
target_link_libraries(farhop PRIVATE farhop_serve farhop_partition Boost::program_options
                                     nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp doctor_command.cpp PROPERTIES
                            COMPILE_DEFINITIONS FARHOP_VERSION="${PROJECT_VERSION}")
install(TARGETS farhop)
