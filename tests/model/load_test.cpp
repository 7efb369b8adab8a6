#include <doctest/doctest.h>

#include "farhop/core/error.hpp"
#include "farhop/core/random.hpp"
#include "farhop/io/file.hpp"
#include "farhop/model/model.hpp"
#include "model/reference.hpp"
#include "support/scratch.hpp"

namespace farhop::test {
namespace {

using model::Model;

Model load(const std::string& content) {
  const Scratch scratch;
  return Model{scratch.write("model.safetensors", content)};
}

// Empty if the file loads.
std::string refusal_of(const std::string& content) {
  try {
    load(content);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

void check_refused(const std::string& content, const std::string& cause) {
  const std::string message = refusal_of(content);
  INFO("expected: ", cause, "\ngot: ", message);
  CHECK(message.find(cause) != std::string::npos);
  CHECK(message.find("model.safetensors") != std::string::npos);
}

std::string awkward(const std::string& name) {
  return io::read_text(FARHOP_SOURCE_DIR "/tests/data/awkward/models/" + name + ".safetensors");
}

std::string one_weight(const std::string& entry, const std::string& data) {
  return safetensors(R"({"convs.0.lin.weight":{)" + entry + "}}", data);
}

TEST_CASE("a model says what was understood") {
  const Model sage = load(awkward("sage"));
  CHECK(sage.description() == "GraphSAGE, 12 → 16 → 5, mean, ReLU");
  CHECK(sage.input_width() == 12);
  CHECK(sage.output_width() == 5);
  CHECK(sage.hops() == 2);
  CHECK(load(awkward("gcn")).description() == "GCN, 12 → 16 → 5, symmetric normalisation, ReLU");
}

TEST_CASE("the fingerprint follows the values, not how they are stored") {
  const auto fingerprint = [](const char* key, float weight) {
    return load(safetensors({{key, {{1, 1}, {weight}}}})).fingerprint();
  };
  const std::uint64_t two = fingerprint("convs.0.lin.weight", 2);
  CHECK(fingerprint("convs.0.lin.weight", 3) != two);
  CHECK(fingerprint("convs.0.lin_l.weight", 2) != two);
  for (const std::string type : {"F16", "BF16"}) {
    const std::string entry = R"("shape":[1,1],"data_offsets":[0,2],"dtype":")" + type + '"';
    CHECK(load(one_weight(entry, {'\x00', '\x40'})).fingerprint() == two);
  }
}

TEST_CASE("a key that isn't understood is named") {
  check_refused(awkward("gat"), "'convs.0.att_dst' is not understood, along with 3 others");
  check_refused(awkward("gatv2"), "'convs.0.att'");
  check_refused(awkward("gin"), "'convs.0.eps'");
  check_refused(awkward("sage3_bn"), "'norms.0.module.bias'");
  check_refused(awkward("sage_custom"), "'conv1.lin_l.bias'");
  for (const std::string key : {"convs.00.bias", "convs.-1.bias", "convs.0.", "convs.0"}) {
    check_refused(safetensors({{"convs.0.lin.weight", {{1, 1}, {1}}}, {key, {{1}, {1}}}}),
                  "'" + key + "' is not understood.");
  }
}

TEST_CASE("tensors must fit together") {
  const Tensor two_by_one{{2, 1}, {1, 2}};
  const auto with = [&](const std::string& key, const Tensor& tensor) {
    return safetensors({{"convs.0.lin_l.weight", two_by_one}, {key, tensor}});
  };
  check_refused(with("convs.1.lin_l.weight", two_by_one), "has the shape [2, 1], but the rest");
  check_refused(with("convs.0.lin_l.bias", {{1}, {1}}), "needs [2]");
  check_refused(with("convs.0.lin_r.weight", {{1, 2}, {1, 2}}), "needs [2, 1]");
  check_refused(with("convs.1.lin_l.weight", {{2}, {1, 2}}), "must be a matrix");
  check_refused(with("convs.1.lin_l.weight", {{0, 2}, {}}), "not empty");
  check_refused(with("convs.99999999999.lin_l.bias", {{1}, {1}}), "'convs.1.lin_l.weight' is miss");
  check_refused(safetensors(StateDict{}), "no tensors");
  check_refused(one_weight(R"("dtype":"I8","shape":[1,1],"data_offsets":[0,1])", "x"), "int8");
}

TEST_CASE("other files and false claims are refused") {
  check_refused("", "not a safetensors file");
  check_refused("src,dst\n0,1\n", "not a safetensors file");
  check_refused("PK\x03\x04 archive/data.pkl", "pickled");
  check_refused("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20", "pickled");
  check_refused(std::string(8, '\xff') + "{}", "claims a header of");
  check_refused(safetensors("{\"a\":", ""), "not valid JSON");
  check_refused(awkward("sage").substr(0, 100), "truncated");
  check_refused(awkward("sage").substr(0, 2000), "truncated");
  check_refused(awkward("sage") + "x", "gap");
  check_refused(one_weight(R"("dtype":"F32","shape":[-1],"data_offsets":[0,0])", ""), "lacks");
  check_refused(one_weight(R"("dtype":"F8_E5M2","shape":[],"data_offsets":[0,1])", "x"), "F8_E5M2");
  check_refused(
      one_weight(R"("dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0])", ""),
      "does not match");
  check_refused(
      one_weight(R"("dtype":"F32","shape":[1000000,1000000],"data_offsets":[0,4000000000000])", ""),
      "truncated");
}

TEST_CASE("a header whose length looks like a pickle's first bytes loads") {
  std::string header = R"({"convs.0.lin.weight":{"dtype":"F32","shape":[1,1],)"
                       R"("data_offsets":[0,4]}})";
  header.resize(0x0280, ' ');
  CHECK(load(safetensors(header, "1234")).hops() == 1);
}

TEST_CASE("a damaged header is refused or means the same") {
  const std::string original = awkward("sage");
  const std::uint64_t fingerprint = load(original).fingerprint();
  const std::string_view letters = "0123456789-.,:\"[]{} e\xff";
  Random random{6};
  for (int round = 0; round < 500; ++round) {
    std::string content = original;
    content[random.below(original.find("]}}"))] = letters[random.below(letters.size())];
    CAPTURE(round);
    if (refusal_of(content).empty()) CHECK(load(content).fingerprint() == fingerprint);
  }
}

}  // namespace
}  // namespace farhop::test
