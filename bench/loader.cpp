// Times an epoch of the library's Loader, which holds each batch and its features whole in memory,
// as the peers' loaders do. Each rank prints its figures as a line of JSON.
//
//   bench_loader GRAPH SEEDS THREADS given|local auto|CACHE_BYTES
#include <farhop/farhop.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

std::vector<std::int64_t> read_ids(const std::string& path) {
  std::ifstream file{path};
  std::vector<std::int64_t> ids(std::istream_iterator<std::int64_t>{file}, {});
  if (!file.eof()) throw std::runtime_error{path + " is not a list of integers"};
  return ids;
}

void time_epoch(int argc, char** argv) {
  if (argc != 6) throw std::runtime_error{"give GRAPH SEEDS THREADS given|local auto|CACHE_BYTES"};
  const std::vector<std::int64_t> seeds = read_ids(argv[2]);
  const int threads = std::stoi(argv[3]);
  const auto order =
      std::string{argv[4]} == "local" ? farhop::Order::kLocal : farhop::Order::kGiven;
  std::optional<std::uint64_t> cache_bytes;
  if (std::string{argv[5]} != "auto") cache_bytes = std::stoull(argv[5]);
  const std::vector<std::int64_t> fanout{15, 10, 5};

  farhop::Cluster cluster{argc, argv};
  const auto load_start = Clock::now();
  farhop::Store store{
      cluster,
      argv[1],
      {.tensors = std::vector<std::string>{"x"},
       .threads = threads,
       .cache = {.bytes = cache_bytes, .fanout = fanout, .seeds = seeds, .order = order}}};
  farhop::Loader loader{store,
                        farhop::NodeList{seeds},
                        {.sampling = {.fanout = fanout},
                         .batch_size = 1024,
                         .split = farhop::Split::kEven,
                         .order = order,
                         .tensors = std::vector<std::string>{"x"},
                         .threads = threads}};
  cluster.barrier();
  const double load_seconds = seconds_since(load_start);

  const auto work_start = Clock::now();
  std::size_t seeds_seen = 0;
  std::size_t edges = 0;
  for (const farhop::Batch& batch : loader.epoch(0)) {
    if (batch.array("x").size() != batch.nodes().size()) {
      throw std::runtime_error{"a batch lacks features"};
    }
    seeds_seen += batch.seed_index().size();
    edges += batch.edge_index().size() / 2;
  }
  const double work_seconds = seconds_since(work_start);
  cluster.finish();

  std::printf(R"({"load_seconds": %f, "work_seconds": %f, "seeds": %zu, "sampled_edges": %zu})"
              "\n",
              load_seconds, work_seconds, seeds_seen, edges);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    time_epoch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_loader: %s\n", error.what());
    return 1;
  }
}
