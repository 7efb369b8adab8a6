#include <chrono>

#include "calls.hpp"
#include "farhop/rma/fork.hpp"
#include "values.hpp"

namespace farhop::python {
namespace {

using namespace py::literals;
using namespace std::chrono_literals;

// How often a waiting loader looks for Ctrl-C.
constexpr auto kSignalInterval = 50ms;

std::optional<Nodes> nodes_if_given(py::handle ids) {
  return ids.is_none() ? std::nullopt : std::optional{nodes_of(ids)};
}

LoaderOptions loader_options(const py::dict& sampling, bool of_walks, std::uint64_t batch_size,
                             bool shuffle, bool drop_last, bool splits_evenly, Order order,
                             std::optional<std::vector<std::string>> tensors, int threads,
                             int prefetch, py::handle negative_sources,
                             py::handle negative_targets) {
  return {.sampling = of_walks ? SamplerOptions{} : sampler_options_of(sampling),
          .batch_size = batch_size,
          .shuffle = shuffle,
          .split = splits_evenly ? Split::kEven : Split::kNone,
          .order = order,
          .tensors = std::move(tensors),
          .threads = threads,
          .prefetch = prefetch,
          .drop_last = drop_last,
          .negative_sources = nodes_if_given(negative_sources),
          .negative_targets = nodes_if_given(negative_targets),
          .walk = of_walks ? std::optional{walker_options_of(sampling)} : std::nullopt};
}

template <class Seeds>
Loader make_loader(const Store& store, const Seeds& seeds, const LoaderOptions& options) {
  return value_without_gil([&] { return Loader{store, seeds, options}; });
}

Loader of_nodes(const Store& store, const LoaderOptions& options, py::handle ids,
                py::handle times) {
  return make_loader(store, NodeList{nodes_of(ids), times_of(times)}, options);
}

Loader of_file(const Store& store, const LoaderOptions& options, const std::string& path,
               bool links) {
  return make_loader(store, SeedFile{path, links}, options);
}

Loader of_mask(const Store& store, const LoaderOptions& options, py::handle mask,
               py::handle times) {
  NodeMask seeds{.times = times_of(times)};
  if (py::isinstance<py::str>(mask)) {
    seeds.mask = mask.cast<std::string>();
  } else {
    const std::span values = values_of<std::uint8_t>(mask);
    seeds.mask = std::vector<bool>(values.begin(), values.end());
  }
  return make_loader(store, seeds, options);
}

Loader of_links(const Store& store, const LoaderOptions& options, py::handle sources,
                py::handle targets, py::handle times) {
  return make_loader(store, LinkList{nodes_of(sources), nodes_of(targets), {}, times_of(times)},
                     options);
}

// An epoch that Python can end without the GIL, since that waits for its threads.
struct OpenEpoch {
  py::object next() const {
    const std::optional<Epoch> held = epoch;  // another thread may close it meanwhile
    if (!held) return py::none{};
    while (!value_without_gil([&] { return held->wait_for(kSignalInterval); })) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
    }
    const std::optional<Batch> batch = value_without_gil([&] { return held->next(); });
    return batch ? py::object{to_numpy(*batch)} : py::none{};
  }
  void close() {
    std::optional<Epoch> ending = std::exchange(epoch, std::nullopt);
    if (!rma::is_forked()) without_gil([&] { ending.reset(); });
  }

  std::optional<Epoch> epoch;
};

// `node_types` are the graph's.
py::dict sample(const NeighborSampler& sampler, py::handle ids, py::handle target_ids,
                py::handle given_times, std::uint64_t number,
                const std::vector<std::string>& node_types) {
  const Nodes seeds = nodes_of(ids);
  const std::optional<Nodes> targets = nodes_if_given(target_ids);
  const std::vector<Time> times = times_of(given_times);
  std::map<std::string, std::vector<std::int64_t>> found;
  const py::dict arrays = to_numpy(value_without_gil([&] {
    Batch batch = targets ? sampler.sample_links(seeds, *targets, {number}, times)
                          : sampler.sample(seeds, {number}, times);
    if (node_types.empty()) found["n_id"] = batch.nodes().integer_ids();
    for (const std::string& type : node_types) {
      found["nodes/" + type + "/n_id"] = batch.of(type).nodes().integer_ids();
    }
    return batch;
  }));
  for (const auto& [name, values] : found) {
    const auto bytes = std::as_bytes(std::span{values});
    arrays[name.c_str()] = py::module_::import("numpy").attr("frombuffer")(
        py::bytearray{reinterpret_cast<const char*>(bytes.data()), bytes.size()}, "int64");
  }
  return arrays;
}

}  // namespace

void bind_loaders(py::module_& module) {
  py::class_<LoaderOptions>{module, "LoaderOptions"}.def(
      py::init(&loader_options), "sampling"_a, py::kw_only(), "of_walks"_a, "batch_size"_a,
      "shuffle"_a, "drop_last"_a, "splits_evenly"_a, "order"_a, "tensors"_a, "threads"_a,
      "prefetch"_a, "negative_sources"_a, "negative_targets"_a);
  py::class_<OpenEpoch>{module, "Epoch", "One pass over a loader's seeds."}
      .def("next", &OpenEpoch::next, "The next batch's arrays, or None after the last.")
      .def("close", &OpenEpoch::close, "Waits for its threads to finish the batches in hand.");
  py::class_<Loader>{module, "Loader", "Whole batches for a list of seeds."}
      .def_static("of_nodes", of_nodes, "store"_a, "options"_a, "nodes"_a, "times"_a)
      .def_static("of_file", of_file, "store"_a, "options"_a, "path"_a, "links"_a,
                  "With no path, of every node.")
      .def_static("of_mask", of_mask, "store"_a, "options"_a, "mask"_a, "times"_a)
      .def_static("of_links", of_links, "store"_a, "options"_a, "sources"_a, "targets"_a, "times"_a)
      .def("seed_count", &Loader::seed_count)
      .def("size", &Loader::size, "This rank's batches in each epoch.")
      .def(
          "epoch",
          [](const Loader& loader, std::uint64_t number) {
            return OpenEpoch{value_without_gil([&] { return loader.epoch(number); })};
          },
          "number"_a, "Starts to make an epoch's batches.");
  py::class_<NeighborSampler>{module, "Sampler", "Draws one batch at a time, without its tensors."}
      .def(py::init([](const Store& store, const py::dict& sampling) {
             const SamplerOptions options = sampler_options_of(sampling);
             return value_without_gil([&] { return NeighborSampler{store.graph(), options}; });
           }),
           "store"_a, "sampling"_a)
      .def("sample", sample, "nodes"_a, "targets"_a, "times"_a, "number"_a, "node_types"_a);
}

}  // namespace farhop::python
