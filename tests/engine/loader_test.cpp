#include "farhop/engine/loader.hpp"

#include <algorithm>
#include <map>

#include "farhop/engine/byte_spool.hpp"
#include "farhop/engine/open_graph.hpp"
#include "support/loaded_graph.hpp"
#include "support/refusal.hpp"

using namespace farhop;
using namespace farhop::engine;
using test::cluster;
using test::SyntheticGraph;

namespace {

using Integers = std::vector<std::int64_t>;
using Arrays = std::map<std::string, std::vector<std::byte>>;

struct Graph : OpenGraph {
  explicit Graph(std::optional<std::uint64_t> cache = {})
      : OpenGraph{test::cluster(), {.folder = folder(), .threads = 2, .cache_bytes = cache}} {
    load({.tensors = manifest().tensors()});
  }
  // Other ranks may still be reading.
  ~Graph() { close(); }

  static const io::Path& folder() {
    static const io::Path kFolder = test::written(SyntheticGraph::random(500, 15, 2), 5);
    return kFolder;
  }
};

Integers integers(const WholeBatch& batch, std::string_view name) {
  const auto values = values_in<std::int64_t>(batch.find(name)->bytes);
  return {values.begin(), values.end()};
}

std::vector<Prefetcher::Batch> epoch_of(const Loader& loader, const Graph& graph,
                                        std::uint64_t epoch = 0) {
  std::vector<Prefetcher::Batch> all;
  const auto batches = loader.prefetch(epoch, *graph.lifetime());
  while (Prefetcher::Batch batch = batches->next()) all.push_back(std::move(batch));
  return all;
}

Arrays arrays_of(const WholeBatch& batch) {
  Arrays arrays;
  for (const auto& array : batch.arrays)
    arrays[array->name].assign(array->bytes.begin(), array->bytes.end());
  return arrays;
}

Arrays streamed(std::span<const BatchArray> listed) {
  Arrays arrays;
  Buffer<std::byte> slab;
  for (const BatchArray& array : listed) {
    std::vector<std::byte>& bytes = arrays[std::string{array.name}];
    array.stream(slab, [&](BatchArray::Bytes piece) {
      bytes.insert(bytes.end(), piece.begin(), piece.end());
    });
  }
  return arrays;
}

SeedList some_seeds(std::size_t count) {
  SeedList list;
  for (std::size_t i = 0; i < count; ++i) list.nodes.push_back(i * i % 500);
  return list;
}

}  // namespace

TEST_CASE("prefetched batches of own seeds are those that a worker draws from shared ones") {
  Graph graph;
  // The last fanout makes arrays of several slabs.
  for (const sample::Options& sampling :
       {sample::Options{.fanout = {3, 2}, .seed = 4},
        sample::Options{.fanout = {-1, -1, -1}, .disjoint = true}}) {
    const SeedOptions options{
        .list = some_seeds(130), .carried = {"input_id"}, .batch_size = 60, .order = Order::kLocal};
    const Seeds shared{graph.store(), options};
    const Seeds own{graph.store(), options, Seeds::kOwn};
    const LoaderOptions how{.sampling = sampling,
                            .shuffle = true,
                            .arrays = arrays_with(graph.store(), {"x", "w"}, {}),
                            .threads = 2};
    const Loader claimed{graph.source(), shared, how};
    const Loader prefetched{graph.source(), own, how};
    Loader::Worker worker{claimed};
    const auto batches = epoch_of(prefetched, graph, 1);
    CHECK(batches.size() == 3);
    for (std::uint64_t k = 0; k < batches.size(); ++k) {
      const WholeBatch& batch = *batches[k];
      worker.draw({k, 1});
      CHECK((arrays_of(batch) == streamed(worker.arrays())));
      const Integers ids = integers(batch, "n_id");
      const Integers places = integers(batch, "input_id");
      const Integers seed_index = integers(batch, "seed_index");
      for (std::size_t i = 0; i < places.size(); ++i)
        CHECK(ids[seed_index[i]] == options.list->nodes[places[i]]);
      CHECK(values_in<float>(batch.find("x")->bytes).back() ==
            SyntheticGraph::feature(ids.back(), SyntheticGraph::kWidth - 1));
      CHECK(values_in<float>(batch.find("w")->bytes).back() ==
            SyntheticGraph::weight(integers(batch, "e_id").back()));
    }
    cluster().barrier();
  }
}

TEST_CASE("an even split gives each seed to one rank, in equally many batches") {
  Graph graph;
  for (const Order order : {Order::kGiven, Order::kLocal}) {
    const SeedOptions options{
        .list = some_seeds(97), .carried = {"input_id"}, .batch_size = 8, .order = order};
    const Seeds seeds{graph.store(), options, Seeds::kOwn};
    const Loader loader{graph.source(),
                        seeds,
                        {.sampling = {.fanout = {2}}, .shuffle = true, .split = Split::kEven}};
    CHECK(loader.batches() == divide_up(97, 8 * cluster().size()));
    std::vector<std::string> lists;
    for (const std::uint64_t epoch : {0, 1}) {
      std::string own;
      for (const auto& batch : epoch_of(loader, graph, epoch)) {
        const Integers places = integers(*batch, "input_id");
        CHECK((!places.empty() && places.size() <= 8));
        own.append(places.begin(), places.end());
      }
      std::string all;
      for (const std::string& each : cluster().all_gather(own)) all += each;
      lists.push_back(all);
      std::ranges::sort(all);
      CHECK(all.size() == 97);
      CHECK((std::ranges::adjacent_find(all) == all.end()));
    }
    CHECK(lists[0] != lists[1]);
  }
}

TEST_CASE("a seed file's columns stay with their seeds") {
  Graph graph;
  const io::Path file =
      test::written("node_id,time,Score,tag\n499,30,0.5,a\n3,90,,007\n499,60,2,\n");
  const SeedOptions options{.file = file,
                            .times = file,
                            .carried = {"score", "tag", "seed_time", "input_id"},
                            .sampling = {.fanout = {2}, .time = "t"},
                            .order = Order::kLocal};
  const Seeds seeds{graph.store(), options};
  const Loader loader{graph.source({options.sampling}), seeds, {.sampling = options.sampling}};
  const auto batch = epoch_of(loader, graph).at(0);
  CHECK(integers(*batch, "input_id") == Integers{1, 0, 2});
  CHECK(integers(*batch, "seed_time") == Integers{90, 30, 60});
  CHECK(batch->find("tag")->texts == TextIds{"007", "a", ""});
  const auto scores = values_in<double>(batch->find("score")->bytes);
  CHECK((scores[0] != scores[0] && scores[1] == 0.5 && scores[2] == 2));
}

TEST_CASE("the cache saves traffic and changes no batch, also under an index that is built later") {
  const SeedOptions options{.list = some_seeds(200), .batch_size = 50};
  const std::vector<sample::Options> kinds{{.fanout = {4, 3}},
                                           {.fanout = {4, 3}, .weight = "w"},
                                           {.fanout = {4, 3}, .strategy = Strategy::kLabor}};
  const auto sample_all = [&](std::uint64_t cache) {
    Graph graph{cache};
    const Seeds seeds{graph.store(), options, Seeds::kOwn};
    graph.fill_cache(tables_for_batches(graph.source()), {{&seeds}, kinds[0]});
    CHECK(graph.cache_bytes() <= cache);
    std::vector<Arrays> batches;
    const std::uint64_t before = graph.store().remote_rows();
    for (const sample::Options& kind : kinds) {
      const Loader loader{
          graph.source({kind}),
          seeds,
          {.sampling = kind, .arrays = arrays_with(graph.store(), {"x", "t"}, kind)}};
      for (const auto& batch : epoch_of(loader, graph)) batches.push_back(arrays_of(*batch));
    }
    return std::pair{batches, graph.store().remote_rows() - before};
  };
  const auto [plain, all_rows] = sample_all(0);
  const auto [cached, fewer_rows] = sample_all(20'000);
  CHECK((plain == cached));
  if (cluster().hosts().size() > 1) CHECK(fewer_rows < all_rows);
}

TEST_CASE("an index stays until its last holder lets go, and nothing is used after its end") {
  Graph graph;
  const sample::AllOptions weighted{{.fanout = {2}, .weight = "w"}};
  const HeldSource first = graph.hold_source(weighted);
  const HeldSource second = graph.hold_source(weighted);
  CHECK(first.source == second.source);
  graph.release(first);
  graph.release(first);
  CHECK_THROWS_AS(Lifetime::Use{*first.lifetime}, Error);
  const std::vector<NodeId> seeds{1, 250, 499};
  CHECK(sample::NeighborSampler{*second.source}.sample({seeds}, weighted.sampling).edge_count() >
        0);
  graph.release(second);
  const HeldSource third = graph.hold_source(weighted);
  CHECK(third.source != first.source);
  graph.close();
  CHECK_THROWS_WITH(Lifetime::Use{*third.lifetime}, doctest::Contains("store has been closed"));
  graph.release(third);
}
