#include "farhop/rma/parameters.hpp"

#include <doctest/doctest.h>

using namespace farhop::rma;

namespace {

constexpr Version kFour{4, 1, 4};

Parameters debian() { return {{"pml", "^ucx"}, {"osc", "^ucx,pt2pt"}}; }

std::string chosen(const std::string& name, const Circumstances& given) {
  const Parameters parameters = parameters_to_set(given);
  return parameters.contains(name) ? parameters.at(name) : "left alone";
}

}  // namespace

TEST_CASE("the version is read from the library's own text") {
  CHECK(open_mpi_version("Open MPI v4.1.4") == kFour);
  CHECK(open_mpi_version("Open MPI v5.0.10rc2") == Version{5, 0, 10});
  CHECK(!open_mpi_version("MPICH Version: 4.0.2"));
  CHECK(mpich_version("MPICH Version:      4.2") == Version{4, 2, 0});
}

TEST_CASE("only pt2pt is taken off a site's list of excluded components") {
  CHECK(allow_pt2pt("^ucx,pt2pt") == "^ucx");
  CHECK(allow_pt2pt("^pt2pt, rdma") == "^rdma");
  CHECK(allow_pt2pt("^pt2pt") == "");
  CHECK(!allow_pt2pt("ucx"));
  CHECK(!allow_pt2pt("^rdma"));
  CHECK(!allow_pt2pt(""));
}

TEST_CASE("windows may use UCX wherever messages may") {
  CHECK(chosen("osc", {kFour, debian()}) == "^ucx");
  CHECK(chosen("osc", {kFour, debian(), {}, true}) == "^ucx");
  CHECK(chosen("osc", {kFour, debian(), {{"pml", "ucx"}}}).empty());
  CHECK(chosen("osc", {kFour, {{"osc", "^ucx"}}, {}, true}).empty());
  CHECK(chosen("osc", {kFour}) == "^ucx");
  CHECK(chosen("osc", {kFour, {{"pml", "ucx"}}}) == "left alone");
  CHECK(chosen("osc", {kFour, {}, {}, true}) == "left alone");
  CHECK(chosen("osc", {kFour, debian(), {{"pml", "ucx"}, {"osc", "sm"}}}) == "left alone");
}

TEST_CASE("arguments go unchecked only in the versions whose checks crash") {
  const std::string name = "mpi_param_check";
  CHECK(chosen(name, {kFour}) == "left alone");
  CHECK(chosen(name, {{5, 0, 0}}) == "0");
  CHECK(chosen(name, {{5, 0, 9}, {{name, "1"}}}) == "0");
  CHECK(chosen(name, {{5, 0, 9}, {}, {{name, "1"}}}) == "left alone");
  CHECK(chosen(name, {{5, 0, 10}}) == "left alone");
}
