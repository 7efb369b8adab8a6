// Uses the whole public interface, and writes what it gets to seen.RANK for the test to judge.
#include <farhop/farhop.hpp>
#include <farhop/rma/own_mpi.hpp>
#include <fstream>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;

namespace {

std::ofstream seen;

template <class Values>
void show(const std::string& name, const Values& values) {
  seen << name << ':';
  for (const auto& value : values) seen << ' ' << value;
  seen << '\n' << std::flush;
}

template <class Action>
void show_error(const std::string& name, Action action) {
  try {
    action();
  } catch (const farhop::InputError& error) {
    seen << name << ": refused " << error.what() << '\n';
  } catch (const farhop::Error& error) {
    seen << name << ": failed " << error.what() << '\n';
  }
}

void sample_and_infer(const farhop::Store& store) {
  const farhop::NeighborSampler sampler{store.graph(), {.fanout = {3, 2}, .seed = 5}};
  const farhop::Batch batch = sampler.sample(std::vector<std::int64_t>{7, 0, 7}, {.batch = 1});
  show("n_id", batch.nodes().integer_ids());
  show("e_id", batch.edges().ids());
  show("edge_index", batch.edge_index());
  show("num_sampled_nodes", batch.num_sampled_nodes());
  show("num_sampled_edges", batch.num_sampled_edges());
  show("seed_index", batch.seed_index());
  const farhop::Rows x = store.tensor("x").pull(batch.nodes());
  show("x", x.values<float>());
  show("half", store.tensor("half").pull(batch.nodes()).to_floats());
  show("weight", store.tensor("weight").pull(batch.edges()).to_floats());
  const farhop::Model model{store, "model.safetensors"};
  show("exact", model.infer({"7", "0", "7"}).to_floats());
  show("one", model.infer({0}).to_floats());
  show("sampled", model.infer(batch).to_floats());
  show_error("unknown node", [&] { sampler.sample({999}); });
  show_error("wrong type", [&] { x.values<std::int32_t>(); });
  show_error("wrong domain", [&] { store.tensor("weight").pull({0}); });
  show_error("read-only", [&] { store.tensor("x").push(batch.nodes(), x.values<float>()); });
}

void sample_other_kinds(const farhop::Store& store) {
  const farhop::NeighborSampler sampler{
      store.graph(),
      {.fanout = {3, 2}, .strategy = farhop::Strategy::kLast, .time = "weight", .negatives = 1}};
  const std::vector<farhop::Time> times{0.9, std::int64_t{2}};
  const farhop::Batch links = sampler.sample_links({7, 0}, {3, 9}, {}, times);
  show("links.n_id", links.nodes().integer_ids());
  show("links.batch", links.batch());
  show("links.edge_label", links.edge_label());
  show("links.edge_label_index", links.edge_label_index());
  const farhop::Model model{store, "model.safetensors"};
  show("scores",
       model.score(
           farhop::NeighborSampler{store.graph(), {.fanout = {-1, -1}}}.sample_links({7}, {0})));
  show_error("past", [&] { model.infer(links); });
  show_error("no out-edges",
             [&] { farhop::Walker{store.graph(), {.direction = farhop::Direction::kOut}}; });

  const farhop::Walker walker{store.graph(), {.length = 4, .walks = 2, .q = 2, .weight = "weight"}};
  const farhop::Walks walks = walker.walk({7, 199});
  show("walks", walks.nodes.integer_ids());
  show("walk offsets", walks.offsets);
}

// Rank 1 alone errs, in calls that are collective.
void err_on_one_rank(farhop::Cluster& cluster) {
  const bool errs = cluster.rank() == 1;
  const farhop::Store store{cluster, "graph"};
  const auto sampler = [&](const char* name, const farhop::SamplerOptions& options) {
    show_error(name, [&] { farhop::NeighborSampler{store.graph(), options}; });
  };
  sampler("fanout", {.fanout = {errs ? -2 : 2}, .weight = "weight"});
  sampler("weight", {.fanout = {2}, .weight = errs ? "wait" : "weight"});
  sampler("direction", {.fanout = {2},
                        .direction = errs ? farhop::Direction::kOut : farhop::Direction::kIn,
                        .subgraph = farhop::Subgraph::kInduced});
  show_error("walk", [&] { farhop::Walker{store.graph(), {.length = errs ? 0 : 3, .q = 2}}; });
  show_error("model",
             [&] { farhop::Model{store, "model.safetensors", {.layer = errs ? 1U : 0U}}; });

  // These need different indexes, though both have the weights and a search for neighbours.
  const farhop::Store both_ways{cluster, "both-ways", {.out_edges = true}};
  for (const auto direction : {farhop::Direction::kOut, farhop::Direction::kBoth}) {
    const farhop::NeighborSampler induced{both_ways.graph(),
                                          {.fanout = {2},
                                           .weight = "weight",
                                           .direction = direction,
                                           .subgraph = farhop::Subgraph::kInduced}};
    show(direction == farhop::Direction::kOut ? "out" : "both", induced.sample({7}).edges().ids());
  }
}

void push_and_call(farhop::Cluster& cluster, const farhop::Store& store) {
  const farhop::Tensor sums = store.tensor("sums");
  cluster.on("add", [sums](const std::string& node) {
    if (node == "slow") std::this_thread::sleep_for(300ms);
    sums.push({node}, std::vector{1.0F, 2.0F}, farhop::Update::kAdd);
    return "added to " + node;
  });
  const int next = (cluster.rank() + 1) % cluster.size();
  for (const auto& reply : cluster.call("add", {{next, "3"}, {0, "3"}, {next, "no"}}, 30s)) {
    seen << (reply.ok() ? "reply: " : "error: ") << reply.text << '\n';
  }
  const farhop::Reply late = cluster.call("add", {{next, "slow"}}, 0s).front();
  if (late.status == farhop::Reply::Status::kTimedOut) seen << "late: " << late.text << '\n';
  cluster.barrier();
  if (cluster.rank() == 0) store.save();
  cluster.barrier();
  // The tensor outlives its store.
  const farhop::Tensor saved =
      farhop::Store{cluster, "graph", {.edges = false, .tensor_dir = "saved"}}.tensor("sums");
  show("sums", saved.pull({3, 4}).to_floats());
}

void tour(int argc, char** argv) {
  farhop::Cluster cluster{argc, argv, {.gather = farhop::Gather::kOwner}};
  seen.open("seen." + std::to_string(cluster.rank()));
  show_error("missing", [&] { farhop::Store{cluster, cluster.rank() == 1 ? "lost" : "graph"}; });
  show_error("unlike", [&] { farhop::Store{cluster, "graph", {.store_ranks = cluster.rank()}}; });
  const farhop::Store store{
      cluster, "graph", {.store_hosts = 2, .new_tensors = {{"sums", 2}}, .tensor_dir = "saved"}};
  sample_and_infer(store);
  sample_other_kinds(store);
  push_and_call(cluster, store);
  const farhop::Rows kept = store.tensor("y").pull({7});
  cluster.finish();
  cluster.finish();
  show("kept", kept.values<std::int64_t>());
  show_error("finished", [&] { store.tensor("x").pull({7}); });
  show_error("again", [&] { farhop::Cluster{argc, argv}; });
}

void save_on_every_rank(int argc, char** argv) {
  farhop::Cluster cluster{argc, argv};
  seen.open("seen." + std::to_string(cluster.rank()));
  const farhop::Store store{cluster, "data/graph", {.store_hosts = 1, .new_tensors = {{"emb", 2}}}};
  show_error("save", [&] { store.save(); });
  cluster.finish();
}

void hear_warnings(int argc, char** argv) {
  const auto warn = [](const std::string& line) { std::cout << line << '\n'; };
  farhop::Cluster cluster{argc, argv, {.warn = warn}};
  seen.open("seen.0");
  const farhop::Store store{cluster, "graph"};
  const farhop::Model model{store, "model.safetensors"};
  show("output", model.infer({1}).to_floats());
  show("prediction", model.predict(model.infer({1})));
  model.infer({0, 1, 2});
  const std::vector<farhop::Time> times{std::int64_t{5}};
  for (const bool strictly : {true, false}) {
    const farhop::NeighborSampler sampler{
        store.graph(), {.fanout = {-1}, .time = "t", .strictly_before = strictly}};
    show(strictly ? "strictly" : "inclusive",
         sampler.sample_links({1}, {0}, {}, times).edges().ids());
  }
  cluster.finish();
}

// World rank 0 stays out. Of the others, the first waits in MPI while the second reads from it.
void share_mpi() {
  int rank = 0;
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, rank, &part);
  seen.open("seen." + std::to_string(rank));
  if (rank == 0) return show_error("outside", [&] { farhop::Cluster{farhop::Communicator{part}}; });
  for (const char* round : {"first", "second"}) {
    farhop::Cluster cluster{farhop::Communicator{part}};
    const farhop::Store store{cluster, "graph", {.store_ranks = 1, .tensors = {{"y"}}}};
    if (cluster.rank() == 1) {
      std::this_thread::sleep_for(100ms);
      show(round, store.tensor("y").pull({7, 0, 150}).to_floats());
    }
    const farhop::Loader loader{
        store, farhop::SeedFile{}, {.sampling = {.fanout = {2}}, .batch_size = 1}};
    std::optional unfinished = loader.epoch();
    {
      const farhop::MpiLock lock;
      unfinished.reset();
      show_error("locked", [&] { store.tensor("y").pull({7}); });
      MPI_Barrier(part);
    }
    cluster.finish();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argv[1];
  seen.precision(9);
  if (mode == "tour") {
    tour(argc, argv);
  } else if (mode == "err") {
    farhop::Cluster cluster{argc, argv};
    seen.open("seen." + std::to_string(cluster.rank()));
    err_on_one_rank(cluster);
    cluster.finish();
  } else if (mode == "save") {
    save_on_every_rank(argc, argv);
  } else if (mode == "warnings") {
    hear_warnings(argc, argv);
  } else if (mode == "throw") {
    farhop::Cluster cluster{argc, argv};
    const farhop::Store store{cluster, "graph"};
    if (cluster.rank() == 1) store.tensor("absent");
    cluster.finish();
  } else {
    if (mode != "unprepared") farhop::prepare_mpi();
    const int wanted = mode == "single" ? MPI_THREAD_SINGLE : MPI_THREAD_SERIALIZED;
    int level = 0;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    if (mode == "own") share_mpi();
    if (mode != "own") farhop::Cluster{farhop::Communicator{MPI_COMM_WORLD}}.finish();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
