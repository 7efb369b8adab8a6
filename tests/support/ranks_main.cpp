#define DOCTEST_CONFIG_IMPLEMENT
#include "farhop/rma/probe.hpp"
#include "support/ranks.hpp"
#include "support/scratch.hpp"

namespace farhop::test {
namespace {
rma::Cluster* the_cluster = nullptr;
std::filesystem::path the_folder;
}  // namespace

rma::Cluster& cluster() { return *the_cluster; }
const std::filesystem::path& shared_folder() { return the_folder; }

}  // namespace farhop::test

int main(int argc, char** argv) try {
  farhop::rma::Cluster cluster;
  farhop::rma::choose_gather(cluster, farhop::rma::Gather::kGet);
  const farhop::test::Scratch scratch;
  farhop::test::the_cluster = &cluster;
  farhop::test::the_folder = cluster.broadcast(scratch.path());
  doctest::Context context{argc, argv};
  context.setOption("minimal", !cluster.is_root());
  const int status = context.run();
  cluster.finish();
  return status;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
