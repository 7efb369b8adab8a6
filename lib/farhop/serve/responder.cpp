#include "farhop/serve/responder.hpp"

#include <fmt/ranges.h>

#include "farhop/core/fail.hpp"
#include "farhop/job/row_text.hpp"

namespace farhop::serve {
namespace {

// As nested lists, like NumPy's tolist().
void append_array(std::string& text, DType type, std::span<const std::uint64_t> shape, Row data) {
  const RowType item{type, {shape.begin() + 1, shape.end()}};
  text += '[';
  if (item.shape.empty()) {
    job::append_values(text, {type, {shape[0]}}, data, "null");
  } else {
    for (std::uint64_t i = 0; i < shape[0]; ++i) {
      if (i > 0) text += ',';
      append_array(text, type, item.shape, data + i * item.bytes());
    }
  }
  text += ']';
}

template <class Integers>
std::string json_list(const Integers& values) {
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string json_list(const TextIds& texts) {
  std::string list = "[";
  for (const std::string& text : texts) list += (list.size() > 1 ? "," : "") + json_string(text);
  return list + ']';
}

void check_reply_size(const Request& request, const RowType& row) {
  if (id_count(request.nodes) * row.width() <= kMostValues) return;
  reject("the reply would hold more than {}. Ask for at most {} at a time",
         counted(kMostValues, "value"), counted(kMostValues / row.width(), "node"));
}

}  // namespace

Responder::Responder(Service& service, job::SharedStage* shared)
    : service_{service}, store_{service.store()}, sampler_{store_.graph()} {
  if (service.inference() != nullptr) forward_.emplace(*service.inference(), shared);
}

std::string Responder::answer(std::string_view line) {
  Request request;
  try {
    request = parse_request(line);
    if (!request.error.empty()) return refuse(request.error, request.id);
    std::string reply = R"({"id":)" + request.id;
    service_.count_answer(id_count(request.nodes), carry_out(request, reply));
    reply += "}\n";
    return reply;
  } catch (const std::bad_alloc&) {
    return refuse("out of memory. Ask for fewer nodes, or a smaller fanout", request.id);
  } catch (const std::exception& error) {
    return refuse(error.what(), request.id);
  }
}

std::string Responder::refuse(std::string_view message, std::string_view id) {
  service_.count_error();
  return fmt::format("{{\"id\":{},\"error\":{}}}\n", id, json_string(message));
}

std::uint64_t Responder::carry_out(const Request& request, std::string& reply) {
  switch (request.op) {
    case Op::kInfer:
      return infer(request, reply);
    case Op::kSample:
      return sample(request, reply);
    case Op::kPull:
      pull(request, reply);
      break;
    case Op::kPush:
      push(request);
      reply += R"(,"ok":true)";
      break;
    case Op::kSave:
      reply += R"(,"ok":true,"saved":)" + json_list(service_.save());
      break;
    case Op::kStats:
      reply += R"(,"ranks":)" + service_.stats();
      break;
  }
  return 0;
}

const sample::Batch& Responder::draw(const Request& request, std::vector<std::int64_t> fanout) {
  sample::check_fanout(fanout);
  sample::Options options = service_.sampling();
  options.fanout = std::move(fanout);
  options.seed = request.seed.value_or(options.seed);
  try {
    return sampler_.sample(store_.ids().require(request.nodes), options);
  } catch (const sample::TooLarge&) {
    reject(
        "the request reaches more than {}. Give fewer nodes or a smaller fanout, or raise "
        "--max-edges",
        counted(options.most_edges, "edge"));
  }
}

std::uint64_t Responder::infer(const Request& request, std::string& reply) {
  if (!forward_) reject("there is no model to infer with. Start serve with --model");
  const std::size_t hops = service_.inference()->hops();
  const RowType& row = service_.inference()->output();
  std::vector<std::int64_t> fanout = request.fanout.value_or(service_.sampling().fanout);
  if (fanout.empty() && !request.fanout) fanout.assign(hops, sample::kEveryEdge);
  if (fanout.size() != hops) {
    reject("the fanout has {}, but the model has {}. Give one number for each layer",
           counted(fanout.size(), "hop"), counted(hops, "layer"));
  }
  check_reply_size(request, row);
  const sample::Batch& batch = draw(request, std::move(fanout));
  const std::span<const float> scores = forward_->run(batch);

  std::vector<std::int64_t> predictions(batch.seed_index.size());
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    predictions[i] = job::prediction_of(scores.subspan(i * row.width(), row.width()));
  }
  reply += R"(,"output":)";
  append_array(reply, row.dtype, row.shape_with(predictions.size()), bytes_of(scores).data());
  reply += R"(,"prediction":)" + json_list(predictions);
  return batch.sources.size();
}

std::uint64_t Responder::sample(const Request& request, std::string& reply) {
  if (!request.fanout && service_.sampling().fanout.empty()) {
    reject(R"(the op sample needs "fanout", unless serve is started with --fanout)");
  }
  const sample::Batch& batch = draw(request, request.fanout.value_or(service_.sampling().fanout));
  std::vector<std::int64_t> targets(batch.sources.size());
  if (!targets.empty()) batch.targets(0, targets);
  fmt::format_to(
      std::back_inserter(reply),
      R"(,"n_id":{},"edge_index":[{},{}],"e_id":{},"num_sampled_nodes":{},)"
      R"("num_sampled_edges":{},"seed_index":{})",
      std::visit([](const auto& ids) { return json_list(ids); }, store_.ids().ids_of(batch.nodes)),
      json_list(batch.sources), json_list(targets), json_list(batch.edge_ids),
      json_list(batch.nodes_per_hop()), json_list(batch.edges_per_hop()),
      json_list(batch.seed_index));
  return targets.size();
}

void Responder::pull(const Request& request, std::string& reply) {
  const store::Tensor& tensor = store_.node_tensor(request.tensor);
  check_reply_size(request, tensor.row);
  const std::vector<NodeId> nodes = store_.ids().require(request.nodes);
  rows_.resize(nodes.size() * tensor.row.bytes());
  if (!rows_.empty()) store_.pull(tensor, nodes, rows_);
  reply += R"(,"rows":)";
  append_array(reply, tensor.row.dtype, tensor.row.shape_with(nodes.size()), rows_.data());
}

void Responder::push(const Request& request) const {
  const store::Tensor& tensor = store_.node_tensor(request.tensor);
  if (request.rows != id_count(request.nodes)) {
    reject("the push has {} for {}", counted(request.rows, "row"),
           counted(id_count(request.nodes), "node"));
  }
  store_.push(tensor, store_.ids().require(request.nodes), request.values, request.update);
}

}  // namespace farhop::serve
