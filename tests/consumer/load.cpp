// Goes through loaders, and opens and closes stores. It writes what it gets to seen.RANK.
#include <farhop/farhop.hpp>
#include <fstream>
#include <iostream>
#include <map>

namespace {

// A line for each array: the batch's number, the array's name, and its bytes or texts.
void write_batch(std::ostream& seen, std::uint64_t number, const farhop::Batch& batch) {
  for (const std::string& name : batch.array_names()) {
    seen << number << ' ' << name << ' ';
    if (name == "note") {
      for (const std::string& text : batch.texts(name)) seen << text << ';';
    } else {
      constexpr std::string_view kDigits = "0123456789abcdef";
      for (const farhop::Rows rows = batch.array(name); const std::byte byte : rows.bytes()) {
        seen << kDigits[std::to_integer<int>(byte) / 16]
             << kDigits[std::to_integer<int>(byte) % 16];
      }
    }
    seen << '\n';
  }
}

void load(farhop::Cluster& cluster, std::ostream& seen, const std::string& kind) {
  const farhop::Store store{cluster, "graph", {.cache = {.bytes = 4000, .fanout = {3, 2}}}};
  seen << store.cache_bytes() << '\n';
  farhop::SeedFile seeds{.path = "seeds.csv", .links = kind == "links", .columns = {"note"}};
  farhop::LoaderOptions options{
      .sampling = {.fanout = {3, 2}, .seed = 5}, .batch_size = 7, .shuffle = true, .threads = 2};
  if (kind == "local") options.order = farhop::Order::kLocal;
  if (kind == "weighted") options.sampling.weight = "w";
  if (kind == "links") {
    options.sampling.negatives = 1;
    options.sampling.exclude = farhop::Exclude::kLinksAndReverses;
  }
  if (kind == "temporal") {
    options.sampling.time = "t";
    seeds.times = "seeds.csv:when";
  }
  const farhop::Loader loader{store, seeds, options};
  // The ranks do different amounts of work.
  std::uint64_t number = 0;
  for (int epoch = 0; epoch < cluster.rank(); ++epoch) {
    for (const farhop::Batch& batch : loader.epoch(epoch)) write_batch(seen, number++, batch);
  }
}

// A line for each round: this process's resident KiB, and its open descriptors.
void open_and_close(farhop::Cluster& cluster, std::ostream& seen) {
  for (int round = 0; round < 50; ++round) {
    const farhop::Store store{
        cluster, "graph", {.new_tensors = {{"emb", 2048}}, .cache = {.bytes = 1 << 20}}};
    const farhop::Model model{store, "model.safetensors"};
    const farhop::Loader loader{
        store,
        farhop::NodeList{{7, 150}},
        {.sampling = {.fanout = {2, 2}, .strategy = farhop::Strategy::kLabor}}};
    for (const farhop::Batch& batch : loader.epoch()) model.infer(batch);
    store.close();
    std::ifstream status{"/proc/self/status"};
    std::map<std::string, std::string> figures;
    for (std::string name; status >> name;) std::getline(status, figures[name]);
    const std::filesystem::directory_iterator descriptors{"/proc/self/fd"};
    seen << std::stol(figures["VmRSS:"]) << ' '
         << std::distance(begin(descriptors), end(descriptors)) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  farhop::Cluster cluster{argc, argv};
  std::ofstream seen{"seen." + std::to_string(cluster.rank())};
  const std::string mode = argv[1];
  mode == "reopen" ? open_and_close(cluster, seen) : load(cluster, seen, mode);
  cluster.finish();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
