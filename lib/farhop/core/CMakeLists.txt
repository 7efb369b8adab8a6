farhop_layer(core PUBLIC fmt::fmt Boost::headers OpenMP::OpenMP_CXX Threads::Threads
             PRIVATE farhop_dep::xxhash)
