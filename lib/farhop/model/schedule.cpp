#include "farhop/model/schedule.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace farhop::model {
namespace {

// A value that reads edges takes its inputs from stored rows, so it comes a pass after them.
std::size_t delay_of(const Value& value) { return value.reads_edges() ? 1 : 0; }

// Each value is computed as early as can be, since layers usually narrow what they gather. But what
// is made only from rows that are stored anyway waits until it is needed: in a batch, later passes
// have far fewer targets.
std::vector<std::size_t> passes_of(const Dataflow& flow, Workload workload) {
  const std::vector<Value>& values = flow.values;
  std::vector<std::size_t> passes(values.size());
  std::vector<bool> is_stored(values.size());
  for (ValueId id = 0; id < values.size(); ++id) {
    for (const ValueId input : values[id].inputs) {
      passes[id] = std::max(passes[id], passes[input] + delay_of(values[id]));
    }
    for (const ValueId input : values[id].inputs) {
      if (passes[input] < passes[id]) is_stored[input] = true;
    }
  }

  std::vector<bool> waits(values.size());
  const auto is_at_hand = [&](ValueId id) {
    return values[id].is_features() || (!values[id].reads_edges() && (is_stored[id] || waits[id]));
  };
  for (ValueId id = 0; id < values.size(); ++id) {
    const Value& value = values[id];
    std::size_t input_width = 0;
    for (const ValueId input : value.inputs) input_width += values[input].width;
    const bool saves_bytes = workload == Workload::kWholeGraph && value.width < input_width;
    waits[id] = value.reads_edges() || (!value.is_features() && !saves_bytes &&
                                        std::ranges::all_of(value.inputs, is_at_hand));
  }

  std::vector<std::size_t> latest(values.size(), std::ranges::max(passes));
  for (ValueId id = values.size(); id-- > 0;) {
    if (waits[id]) passes[id] = latest[id];
    for (const ValueId input : values[id].inputs) {
      latest[input] = std::min(latest[input], passes[id] - delay_of(values[id]));
    }
  }
  return passes;
}

Linear linear_of(const Value& value) {
  Linear linear{.outputs = value.width, .bias = value.product()->bias};
  for (std::size_t row = 0; row < value.width; ++row) {
    for (const std::vector<float>& matrix : value.product()->matrices) {
      const std::size_t inputs = matrix.size() / value.width;
      const auto first = matrix.begin() + row * inputs;
      linear.weights.insert(linear.weights.end(), first, first + inputs);
    }
  }
  linear.inputs = linear.weights.size() / linear.outputs;
  return linear;
}

// Some values, where they lie in the rows of a type.
struct Stored {
  Input input;
  DType dtype = DType::kFloat32;
  std::map<ValueId, std::size_t> columns;
};

// The rows that the stages of a pass may read.
struct Shelves {
  // Features that are messages are read where they lie, unless the target's own are read with them.
  static bool reads_in_place(const Dataflow& flow, const Value& reader) {
    const auto* aggregate = reader.operation<Aggregate>();
    const auto* attention = reader.operation<Attention>();
    const bool has_no_loop = aggregate != nullptr ? aggregate->reduction != Reduction::kNormalized
                                                  : attention != nullptr && !attention->adds_loop;
    return has_no_loop && flow.values[reader.inputs[0]].is_features();
  }

  std::vector<Stored> features;
  std::vector<Stored> latest;
};

// Writes one stage's operations on the current row and numbered slots.
class Outliner {
 public:
  Outliner(const Dataflow& flow, const std::vector<std::size_t>& uses, const Shelves& shelves,
           TypeIndex type)
      : flow_{flow}, uses_{uses}, shelves_{shelves}, own_{shelves.latest[type]} {}

  // Computes the values in `made`, and stores those in `stored`.
  Outline run(std::vector<ValueId> made, std::span<const ValueId> stored) {
    outline_.own = own_.input;
    begin_with_product(made);
    for (const ValueId id : made) {
      if (!flow_.values[id].reads_edges()) compute(id);
    }
    if (stored.size() == 1 && stored.front() == current_) {
      outline_.output.width = width_of(stored.front());
    } else {
      std::size_t end = 0;
      for (const ValueId id : stored) {
        outline_.output.kept.push_back({slot_of(id), end, width_of(id)});
        end += width_of(id);
      }
    }
    for (auto& [id, operations] : steps_) {
      std::ranges::move(operations, std::back_inserter(outline_.operations));
      if (slots_.contains(id)) outline_.operations.emplace_back(Keep{slots_[id]});
    }
    return std::move(outline_);
  }

 private:
  std::size_t width_of(ValueId id) const { return flow_.values[id].width; }
  bool is_gathered(ValueId id) const {
    return own_.columns.contains(id) || flow_.values[id].reads_edges();
  }

  // A product whose inputs are all gathered finds them side by side, with no copy.
  void begin_with_product(std::vector<ValueId>& made) {
    const auto is_direct = [&](ValueId id) {
      return own_.columns.contains(id) || (flow_.values[id].reads_edges() && uses_[id] == 1);
    };
    const auto found = std::ranges::find_if(made, [&](ValueId id) {
      const Value& value = flow_.values[id];
      return value.product() != nullptr && std::ranges::all_of(value.inputs, is_direct);
    });
    if (found == made.end()) return;
    for (const ValueId input : flow_.values[*found].inputs) take_in(input, std::nullopt);
    steps_.push_back({*found, {linear_of(flow_.values[*found])}});
    current_ = *found;
    made.erase(found);
  }

  void take_in(ValueId id, std::optional<std::size_t> slot) {
    const Value& value = flow_.values[id];
    if (own_.columns.contains(id)) {
      const Gather copy{
          .dtype = own_.dtype, .row_width = value.width, .skipped = own_.columns.at(id)};
      outline_.intakes.push_back({.gather = copy, .slot = slot});
      return;
    }
    const Value& message = flow_.values[value.inputs[0]];
    const Stored& sources =
        (Shelves::reads_in_place(flow_, value) ? shelves_.features : shelves_.latest)[message.type];
    Gather gather{.dtype = sources.dtype,
                  .row_width = message.width,
                  .skipped = sources.columns.at(value.inputs[0])};
    if (const auto* aggregate = value.operation<Aggregate>()) {
      gather.aggregate = *aggregate;
    } else {
      gather.attention = *value.operation<Attention>();
      gather.query = own_.columns.at(value.inputs[1]);
      gather.query_dtype = own_.dtype;
    }
    outline_.intakes.push_back({std::move(gather), sources.input, slot});
  }

  std::size_t slot_of(ValueId id) {
    const auto [entry, is_new] = slots_.try_emplace(id, slots_.size());
    if (is_new && is_gathered(id)) take_in(id, entry->second);
    return entry->second;
  }

  void compute(ValueId id) {
    const Value& value = flow_.values[id];
    std::vector<ValueId> inputs = value.inputs;
    const auto* join = value.operation<Join>();
    if (join != nullptr && join->merges() && inputs[0] == current_) std::swap(inputs[0], inputs[1]);

    std::vector<Operation> operations;
    const auto join_with = [&](Join::Kind kind, ValueId other) {
      operations.emplace_back(Join{kind, slot_of(other), width_of(other)});
    };
    if (!inputs.empty() && inputs.back() != current_) join_with(Join::kReplace, inputs.back());
    for (std::size_t i = inputs.size(); i-- > 1;) {
      join_with(join != nullptr ? join->kind : Join::kPrepend, inputs[i - 1]);
    }
    if (value.product() != nullptr) {
      operations.emplace_back(linear_of(value));
    } else if (join == nullptr) {
      operations.push_back(std::get<Operation>(value.rule));
    }
    steps_.emplace_back(id, std::move(operations));
    current_ = id;
  }

  const Dataflow& flow_;
  const std::vector<std::size_t>& uses_;
  const Shelves& shelves_;
  const Stored& own_;
  Outline outline_;
  // Whether a value must be kept shows only later, so the Keeps are added last.
  std::vector<std::pair<ValueId, std::vector<Operation>>> steps_;
  std::map<ValueId, std::size_t> slots_;
  std::optional<ValueId> current_;
};

class Scheduler {
 public:
  Scheduler(const Dataflow& flow, Workload workload, std::span<const DType> features, DType hidden)
      : flow_{flow},
        hidden_{hidden},
        uses_{flow.uses()},
        passes_{passes_of(flow, workload)},
        last_pass_{std::ranges::max(passes_)},
        needed_until_(flow.values.size()),
        is_message_(flow.values.size()) {
    for (TypeIndex type = 0; type < features.size(); ++type) {
      shelves_.features.push_back({{type}, features[type]});
    }
    for (ValueId id = 0; id < flow.values.size(); ++id) {
      const Value& value = flow.values[id];
      if (value.is_features()) shelves_.features[value.type].columns[id] = 0;
      if (value.reads_edges()) is_message_[value.inputs[0]] = true;
      const bool in_place = Shelves::reads_in_place(flow, value);
      for (const ValueId input : std::span{value.inputs}.subspan(in_place ? 1 : 0)) {
        needed_until_[input] = std::max(needed_until_[input], passes_[id]);
      }
    }
    for (const auto& [type, output] : flow.outputs) needed_until_[output.value] = last_pass_ + 1;
    shelves_.latest = shelves_.features;
  }

  std::vector<Outline> run() {
    for (std::size_t pass = 0; pass <= last_pass_; ++pass) add_pass(pass);
    return std::move(outlines_);
  }

 private:
  void add_pass(std::size_t pass) {
    std::map<TypeIndex, std::vector<ValueId>> made;
    for (ValueId id = 0; id < flow_.values.size(); ++id) {
      const Value& value = flow_.values[id];
      if (passes_[id] == pass && !value.is_features()) made[value.type].push_back(id);
    }
    if (pass == last_pass_) {
      for (const auto& [type, output] : flow_.outputs) made.try_emplace(type);
    }
    const std::size_t number = outlines_.empty() ? 0 : outlines_.back().pass + 1;
    const DType dtype = pass == last_pass_ ? DType::kFloat32 : hidden_;
    std::vector<Stored> latest = shelves_.latest;
    for (const auto& [type, values] : made) {
      const std::vector<ValueId> stored = stored_after(pass, type);
      latest[type] = {{type, outlines_.size()}, dtype};
      std::size_t end = 0;
      for (const ValueId id : stored) {
        latest[type].columns[id] = std::exchange(end, end + flow_.values[id].width);
      }
      Outline& outline =
          outlines_.emplace_back(Outliner{flow_, uses_, shelves_, type}.run(values, stored));
      outline.pass = number;
      outline.output.dtype = dtype;
    }
    shelves_.latest = std::move(latest);
  }

  // Messages come first, as other hosts read only the start of a row.
  std::vector<ValueId> stored_after(std::size_t pass, TypeIndex type) const {
    std::vector<ValueId> stored;
    for (ValueId id = 0; id < flow_.values.size(); ++id) {
      if (flow_.values[id].type == type && passes_[id] <= pass && pass < needed_until_[id]) {
        stored.push_back(id);
      }
    }
    std::ranges::stable_partition(stored, [&](ValueId id) { return is_message_[id]; });
    return stored;
  }

  const Dataflow& flow_;
  DType hidden_;
  std::vector<std::size_t> uses_;
  std::vector<std::size_t> passes_;
  std::size_t last_pass_;
  std::vector<std::size_t> needed_until_;  // the last pass that reads each value from stored rows
  std::vector<bool> is_message_;
  Shelves shelves_;
  std::vector<Outline> outlines_;
};

}  // namespace

std::vector<Outline> schedule(const Dataflow& flow, Workload workload,
                              std::span<const DType> features, DType hidden) {
  return Scheduler{flow, workload, features, hidden}.run();
}

}  // namespace farhop::model
