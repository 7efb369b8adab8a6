// Usage: fuzzer --samples=FOLDER    writes each target's samples to FOLDER/TARGET/
//        fuzzer --target=TARGET [LIBFUZZER_ARGUMENT...]
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <span>

#include "fuzz/targets.hpp"

namespace farhop::fuzz {
namespace {

const Target* chosen = nullptr;

void write_samples(const std::filesystem::path& folder) {
  for (const Target& target : targets()) {
    std::filesystem::create_directories(folder / target.name);
    for (std::size_t i = 0; i < target.samples.size(); ++i) {
      std::ofstream{folder / target.name / std::to_string(i)} << target.samples[i].bytes;
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls these
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  // libFuzzer passes over options with two dashes.
  for (const std::string_view argument : std::span(*arguments, *count)) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--target=")) chosen = &target_named(value);
    if (argument.starts_with("--samples=")) {
      write_samples(value);
      std::exit(0);
    }
  }
  if (chosen == nullptr) throw std::invalid_argument{"pass --target=TARGET"};
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  unless_refused([&] { return chosen->read({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace farhop::fuzz
