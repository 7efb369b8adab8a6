// Usage: typed_model GRAPH MODEL. Rank 0 prints what the model gives for some users, items and
// links.
#include <farhop/farhop.hpp>
#include <iostream>
#include <span>

namespace {

template <class Values>
void print(const Values& values) {
  for (const auto value : values) std::cout << value << ' ';
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  farhop::Cluster cluster{argc, argv};
  const std::span words{argv, static_cast<std::size_t>(argc)};
  const farhop::Store store{cluster, words[1]};
  const farhop::Model model{store, words[2]};
  const farhop::NeighborSampler items{store.graph(), {.fanout = {-1, -1}, .node_type = "item"}};
  const farhop::NeighborSampler links{store.graph(), {.fanout = {-1, -1}, .edge_type = "rates"}};
  if (cluster.rank() == 0) {
    const farhop::Rows users = model.infer({5, 59}, "user");
    print(users.to_floats());
    print(model.predict(users, "user"));
    print(model.infer(items.sample({0, 44})).to_floats());
    print(model.score(links.sample_links({5, 59}, {0, 44})));
  }
  cluster.finish();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
