// A checkpoint as an archive. Its last part is a manifest in JSON, which names each large array by its part's
// number.
#include "runtime/core/Checkpoint.h"
#include "runtime/formats/Archive.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace mote::runtime {
namespace {

using nlohmann::json;

/// Raise it with any change to the keys below or to their meaning, and go on reading the earlier versions.
constexpr uint32_t kFormatVersion = 3;

template <class T, class Expected>
concept Is = std::same_as<std::remove_const_t<T>, Expected>;

// Each of these lists a struct's members once, for both writing and reading. `part` is for what is not JSON.

void members(auto &io, Is<FieldData> auto &data) {
  io.value("name", data.field.name);
  io.type("type", data.field.type);
  io.value("shape", data.field.shape);
  io.value("hidden", data.field.hidden);
  io.part("values", data.bytes);
}

void members(auto &io, Is<Snapshot> auto &snapshot) {
  io.value("count", snapshot.count);
  io.part("indices", snapshot.indices);
  io.list("fields", snapshot.fields);
}

void members(auto &io, Is<Checkpoint::Set> auto &set) {
  io.value("name", set.name);
  io.value("initial_count", set.initialCount);
  io.value("next_id", set.nextId);
  members(io, set.particles);
}

void members(auto &io, Is<Checkpoint::Grid> auto &grid) {
  io.value("name", grid.name);
  io.value("origin", grid.origin);
  io.value("shape", grid.shape);
  members(io, grid.cells);
}

void members(auto &io, Is<Checkpoint::Table> auto &table) {
  io.value("name", table.name);
  members(io, table.rows);
}

void members(auto &io, Is<SetArrangement> auto &set) {
  io.part("bins", set.bins);
  io.part("binned_ids", set.binnedIds);
  io.part("loose_ids", set.looseIds);
  io.value("family", set.family);
  io.value("sampled_columns", set.sampledColumns);
  io.value("is_sampled", set.isSampled);
}

void members(auto &io, Is<TreeArrangement> auto &tree) {
  io.value("set", tree.set);
  io.value("position_column", tree.positionColumn);
  io.value("rank", tree.rank);
  io.value("period", tree.period);
  io.value("is_current", tree.isCurrent);
  io.part("ids", tree.ids);
  io.part("sorted_lengths", tree.sortedLengths);
  io.value("has_seen_positions", tree.hasSeenPositions);
  io.value("waste", tree.waste);
}

void members(auto &io, Is<Arrangement> auto &arrangement) {
  io.value("program_hash", arrangement.programHash);
  io.list("sets", arrangement.sets);

  io.list("trees", arrangement.searches.trees);
  io.value("tree_of_search", arrangement.searches.treeOfSearch);
  io.value("tree_of_loop", arrangement.searches.treeOfLoop);
}

void members(auto &io, Is<Checkpoint> auto &checkpoint) {
  io.value("seed", checkpoint.seed);
  io.object("globals", checkpoint.globals);
  io.list("sets", checkpoint.sets);
  io.list("grids", checkpoint.grids);
  if (io.version >= 2)
    io.list("tables", checkpoint.tables);
  if (io.version >= 3)
    io.object("arrangement", checkpoint.arrangement);
  io.part("attachment", checkpoint.attachment);
}

struct Writer {
  json toJson(const auto &item) {
    Writer inner{parts};
    members(inner, item);
    return std::move(inner.node);
  }

  void value(const char *key, const auto &item) { node[key] = item; }
  void type(const char *key, abi::Scalar item) { node[key] = abi::kScalarNames[size_t(item)]; }
  void object(const char *key, const auto &item) { node[key] = toJson(item); }

  void list(const char *key, const auto &items) {
    node[key] = json::array();
    for (const auto &item : items)
      node[key].push_back(toJson(item));
  }

  void part(const char *key, const auto &items) {
    node[key] = parts.size();
    parts.push_back(std::as_bytes(std::span(items)));
  }

  std::vector<std::span<const std::byte>> &parts;
  json node;
  uint32_t version = kFormatVersion;
};

struct Reader {
  void fromJson(const json &source, auto &item) const {
    Reader inner{parts, source, version};
    members(inner, item);
  }

  void value(const char *key, auto &item) const { node.at(key).get_to(item); }
  void object(const char *key, auto &item) const { fromJson(node.at(key), item); }

  void type(const char *key, abi::Scalar &item) const {
    const auto *name = std::ranges::find(abi::kScalarNames, node.at(key).get<std::string>());
    if (name == abi::kScalarNames.end())
      throw std::out_of_range("a field has an unknown type");
    item = abi::Scalar(name - abi::kScalarNames.begin());
  }

  void list(const char *key, auto &items) const {
    for (const json &source : node.at(key))
      fromJson(source, items.emplace_back());
  }

  void part(const char *key, auto &items) const {
    const std::vector<std::byte> bytes = std::move(parts.at(node.at(key).get<size_t>()));
    items.resize(bytes.size() / sizeof(items[0]));
    std::copy_n(bytes.begin(), std::span(items).size_bytes(),
                std::as_writable_bytes(std::span(items)).begin());
  }

  std::vector<std::vector<std::byte>> &parts;
  const json &node;
  uint32_t version;
};

} // namespace

void writeCheckpoint(const std::filesystem::path &path, const Checkpoint &checkpoint) {
  std::vector<std::span<const std::byte>> parts;
  const std::string manifest = Writer{parts}.toJson(checkpoint).dump();
  parts.push_back(std::as_bytes(std::span(manifest)));
  io::writeArchive(path, kFormatVersion, parts);
}

Checkpoint readCheckpoint(const std::filesystem::path &path) {
  auto [version, parts] = io::readArchive(path, kFormatVersion);
  try {
    const std::vector<std::byte> &text = parts.at(parts.size() - 1);
    const json manifest =
        json::parse(std::string_view(reinterpret_cast<const char *>(text.data()), text.size()));
    Checkpoint checkpoint;
    // The checksum does not cover the version.
    if (version < 2 && manifest.contains("tables"))
      throw std::runtime_error("it is of a later version than the file's header says");
    Reader{parts, manifest, version}.fromJson(manifest, checkpoint);
    return checkpoint;
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &error) {
    throw std::runtime_error(
        fmt::format("the checkpoint {} has a bad manifest: {}", path.string(), error.what()));
  }
}

} // namespace mote::runtime
