// For suites that every rank runs. They use CHECK and not REQUIRE, which would leave a test on one
// rank while the others wait in it.
#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <initializer_list>

#include "farhop/rma/cluster.hpp"

namespace farhop::test {

rma::Cluster& cluster();
// A folder that all ranks see.
const std::filesystem::path& shared_folder();

inline constexpr std::initializer_list<rma::Gather> kBothGathers{rma::Gather::kGet,
                                                                 rma::Gather::kOwner};

}  // namespace farhop::test
