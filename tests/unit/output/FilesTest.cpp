#include "tests/unit/output/Fixtures.h"

#include <pugixml.hpp>

#include <csignal>
#include <cstring>
#include <fstream>
#include <sys/resource.h>

namespace mote::io {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// A VTK file's XML, and the raw data after it.
struct VtkFile {
  explicit VtkFile(const fs::path &path) {
    std::ifstream in(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(in), {});
    const size_t appended = bytes.find("<AppendedData");
    EXPECT_TRUE(xml.load_string((bytes.substr(0, appended) + "</VTKFile>").c_str()));
    data = bytes.substr(bytes.find('_', appended) + 1);
  }

  template <typename T>
  std::vector<T> array(const std::string &name) const {
    const size_t offset =
        xml.find_node([&](pugi::xml_node node) { return node.attribute("Name").value() == name; })
            .attribute("offset")
            .as_ullong(data.size());
    uint64_t size = 0;
    std::memcpy(&size, &data.at(offset), sizeof(size));
    std::vector<T> values(size / sizeof(T));
    std::memcpy(values.data(), &data.at(offset + sizeof(size)), size);
    return values;
  }

  pugi::xml_document xml;
  std::string data;
};

std::vector<std::string> listed(const fs::path &series, const char *attribute) {
  pugi::xml_document xml;
  EXPECT_TRUE(xml.load_file(series.c_str()));
  std::vector<std::string> values;
  for (const pugi::xpath_node &entry : xml.select_nodes("/VTKFile/Collection/DataSet"))
    values.emplace_back(entry.node().attribute(attribute).value());
  return values;
}

/// Makes files fail to grow past a size, as on a full disk.
class FileSizeLimit {
public:
  explicit FileSizeLimit(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit limit{bytes, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &before); }

private:
  rlimit before{};
};

using Files = InFolder;

TEST_F(Files, PlaneVectorsGetAThirdEntry) {
  const abi::Set set = movingSet("dust", 2);
  record({.sets = {set}}, {{.snapshots = {particles(set, {1, 2, 3, 4}, {5, 6, 7, 8})}}});
  const VtkFile file(folder / "frames/dust_000000.vtp");
  EXPECT_THAT(file.array<float>("x"), ElementsAre(1, 2, 0, 3, 4, 0));
  EXPECT_THAT(file.array<float>("v"), ElementsAre(5, 6, 0, 7, 8, 0));
  EXPECT_THAT(file.array<int32_t>("id"), ElementsAre(0, 1));
}

TEST_F(Files, DenseGridsAreTransposed) {
  const abi::Field field = floatField("m");
  const abi::Grid grid{.name = "g", .record = {.fields = {field}}, .origin = {-1, 5}, .shape = {2, 3}};
  record({.grids = {grid}},
         {{.snapshots = {{.count = 6, .fields = {withValues(field, {0, 1, 2, 10, 11, 12})}}}}},
         {.grids = true});
  const VtkFile file(folder / "frames/g_000000.vti");
  EXPECT_STREQ(file.xml.select_node("//@WholeExtent").attribute().value(), "-1 0 5 7 0 0");
  EXPECT_THAT(file.array<float>("m"), ElementsAre(0, 10, 1, 11, 2, 12));
}

TEST_F(Files, SparseCellsArePointsAtTheirIndex) {
  const abi::Field field = floatField("m");
  const abi::Grid grid{.name = "g", .record = {.fields = {field}}, .origin = {0, 0}, .levelSides = {8}};
  record({.grids = {grid}}, {{.snapshots = {{2, {-9, 4, 1 << 29, 7}, {withValues(field, {1, 2})}}}}},
         {.grids = true});
  EXPECT_THAT(VtkFile(folder / "frames/g_000000.vtp").array<double>("Points"),
              ElementsAre(-9, 4, 0, 1 << 29, 7, 0));
}

TEST_F(Files, NamesStayText) {
  const std::string name = R"(a<&">_b)";
  abi::Set set = movingSet(name, 1);
  set.record.fields[1].name = name;
  record({.sets = {set}}, {{.snapshots = {particles(set, {1}, {7})}}});
  EXPECT_THAT(VtkFile(folder / listed(folder / seriesPath(name), "file").at(0)).array<float>(name),
              ElementsAre(7));
}

TEST_F(Files, SeriesTimesAlwaysRise) {
  const auto series = Series::pvd(folder, "a", ".vtp", {});
  for (const double time : {0.0, 0.5, 0.5, double{NAN}, 2.0})
    series->add({0, time});
  EXPECT_THAT(
      listed(folder / "a.pvd", "timestep"),
      ElementsAre("0", "0.5", testing::StartsWith("0.5000000005"), testing::StartsWith("0.500000001"), "2"));
}

TEST_F(Files, SeriesSurvivesAFullDisk) {
  const auto series = Series::pvd(folder, "a", ".vtp", {});
  series->add({0, 0});
  {
    const FileSizeLimit limit(fs::file_size(folder / "a.pvd") + 10);
    EXPECT_THROW(series->add({1, 1}), std::system_error);
  }
  EXPECT_THAT(listed(folder / "a.pvd", "file"), ElementsAre("frames/a_000000.vtp"));
}

TEST_F(Files, FrameThatCannotBeWrittenIsAnErrorAndLeavesNoFile) {
  const abi::Set set = movingSet("dust", 1);
  const FileSizeLimit limit(10'000);
  EXPECT_THAT([&] { record({.sets = {set}}, {{.snapshots = {particles(set, std::vector<float>(10'000))}}}); },
              ThrowsMessage<std::system_error>(HasSubstr("dust_000000.vtp: File too large")));
  EXPECT_TRUE(fs::is_empty(folder / "frames"));
}

TEST_F(Files, FolderIsClaimedOnce) {
  OutputFolder::claim(folder, false);
  EXPECT_THAT([&] { OutputFolder::claim(folder, false); },
              ThrowsMessage<std::runtime_error>(HasSubstr("--overwrite")));
}

TEST_F(Files, NumberedFoldersSkipWhatIsTaken) {
  std::ofstream(folder / "run-2") << "a file";
  EXPECT_EQ(OutputFolder::claimNumbered(folder / "run").path(), folder / "run");
  EXPECT_EQ(OutputFolder::claimNumbered(folder / "run").path(), folder / "run-3");
}

TEST_F(Files, RunOwnsJustWhatItsRecorderWrites) {
  const abi::Description description{.sets = {movingSet("dust", 1)}};
  record(description, {{.snapshots = {particles(description.sets[0], {1})}}});
  for (const char *name :
       {"mine.pvd", "frames/dust_000001.vtp", "frames/dust_0000000.vtp", "last.png.partial2"})
    std::ofstream(folder / name) << "more";
  std::vector<fs::path> found;
  for (const RunFiles::Found &file : Recorder(description, {}).filesUpTo(0).findIn(folder))
    found.push_back(file.path.filename());
  EXPECT_THAT(found,
              ElementsAre("dust.pvd", "dust_000000.vtp", "last.png", "last.png.partial2", "preview.gif"));
}

} // namespace
} // namespace mote::io
