#include "farhop/core/fail.hpp"
#include "farhop/parquet/reader.hpp"

namespace farhop::parquet {

std::unique_ptr<Reader> open(const std::filesystem::path& path) {
  reject(
      "{} is Parquet, but this farhop was built without Arrow, which reads it.\n"
      "Use the conda build, or install Arrow's libparquet and build with -DFARHOP_PARQUET=ON.\n"
      "Or convert it with pandas.read_parquet(FILE).to_csv('table.csv', index=False).\n"
      "If the ids are the frame's index, leave out index=False.",
      path);
}

std::optional<std::string> arrow_version() { return std::nullopt; }

}  // namespace farhop::parquet
