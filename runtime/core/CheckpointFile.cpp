// A checkpoint as an archive. Its last part is a manifest in JSON, which names each large array by its part's
// number.
#include "runtime/core/Checkpoint.h"

#include "runtime/base/Agreement.h"
#include "runtime/base/Slices.h"
#include "runtime/formats/Archive.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace mote::runtime {
namespace {

using nlohmann::json;

/// Raise it with any change to the keys below or to their meaning, and go on reading the earlier versions.
constexpr uint32_t kFormatVersion = 4;

template <class T, class Expected>
concept Is = std::same_as<std::remove_const_t<T>, Expected>;

// Each of these lists a struct's members once, for both writing and reading. `part` is for what is not JSON,
// of which each rank has a slice, except within `onAll` and `onFirst`.

void members(auto &io, Is<FieldData> auto &data) {
  io.value("name", data.field.name);
  io.type("type", data.field.type);
  io.value("shape", data.field.shape);
  io.value("hidden", data.field.hidden);
  io.part("values", data.bytes);
}

void members(auto &io, Is<Snapshot> auto &snapshot) {
  io.elements("count", snapshot);
  io.indices("indices", snapshot.indices);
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
  io.indices("binned_ids", set.binnedIds);
  io.indices("loose_ids", set.looseIds);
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
  io.indices("ids", tree.ids);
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
  io.onAll([&] { io.object("globals", checkpoint.globals); });
  io.list("sets", checkpoint.sets);
  io.list("grids", checkpoint.grids);
  if (io.version >= 2)
    io.onAll([&] { io.list("tables", checkpoint.tables); });
  if (io.version >= 3)
    io.object("arrangement", checkpoint.arrangement);
  io.onFirst([&] { io.part("attachment", checkpoint.attachment); });
}

struct Writer {
  json toJson(const auto &item) {
    Writer inner{parts, isFirst, bringsBytes};
    members(inner, item);
    return std::move(inner.node);
  }

  void value(const char *key, const auto &item) { node[key] = item; }
  void type(const char *key, abi::Scalar item) { node[key] = abi::kScalarNames[size_t(item)]; }
  void object(const char *key, const auto &item) { node[key] = toJson(item); }
  void elements(const char *key, const Snapshot &snapshot) { node[key] = snapshot.wholeCount(); }

  void list(const char *key, const auto &items) {
    node[key] = json::array();
    for (const auto &item : items)
      node[key].push_back(toJson(item));
  }

  void part(const char *key, const auto &items) {
    node[key] = parts.size();
    parts.push_back(std::as_bytes(std::span(items).first(bringsBytes ? items.size() : 0)));
  }

  void indices(const char *key, const std::vector<int64_t> &items) { part(key, items); }

  void onAll(FunctionRef<void()> write) { onFirst(write); }
  void onFirst(FunctionRef<void()> write) {
    const bool brought = std::exchange(bringsBytes, isFirst);
    write();
    bringsBytes = brought;
  }

  std::vector<std::span<const std::byte>> &parts;
  bool isFirst, bringsBytes = true;
  json node;
  uint32_t version = kFormatVersion;
};

struct Reader {
  /// Parts are cut evenly, and this reader takes one piece. Its number may be past the last.
  struct Share {
    std::pair<int64_t, int64_t> of(int64_t length) const {
      const Slices slices = Slices::even(length, pieces);
      return piece < pieces ? std::pair(slices.begin(piece), slices.end(piece)) : std::pair(length, length);
    }

    int piece, pieces;
  };

  void fromJson(const json &source, auto &item) const {
    Reader inner{archive, source, share, elementCount};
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

  /// The parts that follow in this object are cut between these elements.
  void elements(const char *key, Snapshot &snapshot) {
    value(key, elementCount);
    if (elementCount < 0)
      throw std::out_of_range("a count is negative");
    const auto [begin, end] = share.of(elementCount);
    snapshot = {.count = end - begin, .before = begin, .after = elementCount - end};
  }

  void list(const char *key, auto &items) const {
    for (const json &source : node.at(key))
      fromJson(source, items.emplace_back());
  }

  void part(const char *key, auto &items) const {
    const auto number = node.at(key).get<size_t>();
    const int64_t itemBytes = sizeof(items[0]), length = archive.lengthOf(number) / itemBytes;
    const int64_t units = elementCount > 0 ? elementCount : length,
                  width = length / std::max<int64_t>(units, 1);
    if (units * width * itemBytes != archive.lengthOf(number))
      throw std::out_of_range("a part does not have the length that its count calls for");
    const auto [begin, end] = share.of(units);
    items.resize((end - begin) * width);
    archive.take(number, begin * width * itemBytes, std::as_writable_bytes(std::span(items)));
  }

  void indices(const char *key, std::vector<int64_t> &items) const {
    if (version >= 4)
      return part(key, items);
    std::vector<int32_t> narrow;
    part(key, narrow);
    items.assign(narrow.begin(), narrow.end());
  }

  void onAll(FunctionRef<void()> read) { withShare({0, 1}, read); }
  void onFirst(FunctionRef<void()> read) { withShare({share.piece, 1}, read); }
  void withShare(Share other, FunctionRef<void()> read) {
    std::swap(share, other);
    read();
    share = other;
  }

  io::Archive &archive;
  const json &node;
  Share share;
  int64_t elementCount = 0;
  uint32_t version = archive.version;
};

} // namespace

void writeCheckpoint(const std::filesystem::path &path, const Checkpoint &checkpoint, Ranks &ranks,
                     Team &team) {
  std::vector<std::span<const std::byte>> parts;
  const std::string manifest = Writer{parts, ranks.isFirst()}.toJson(checkpoint).dump();
  if (!Agreement(ranks).add(manifest).holds())
    throw std::logic_error(
        fmt::format("the ranks disagree on what is to be in the checkpoint {}", path.string()));
  parts.push_back(std::as_bytes(std::span(manifest).first(ranks.isFirst() ? manifest.size() : 0)));
  io::writeArchive(path, kFormatVersion, parts, ranks, team);
}

Checkpoint readCheckpoint(const std::filesystem::path &path, Ranks &ranks, Team &team) {
  Checkpoint checkpoint;
  std::string text;
  const auto refuse = [&](const std::exception &error) {
    throw std::runtime_error(
        fmt::format("the checkpoint {} has a bad manifest: {}", path.string(), error.what()));
  };
  ranks.together([&] {
    const std::unique_ptr<io::Archive> archive = io::Archive::open(path, kFormatVersion, team);
    try {
      const size_t last = archive->partCount() - 1;
      text.resize(archive->lengthOf(last));
      archive->take(last, 0, std::as_writable_bytes(std::span(text)));
      const json manifest = json::parse(text);
      // No checksum covers the version.
      if (archive->version < 2 && manifest.contains("tables"))
        throw std::out_of_range("it is of a later version than the file's header says");
      Reader{*archive, manifest, {ranks.rank(), ranks.size()}}.fromJson(manifest, checkpoint);
    } catch (const json::exception &error) {
      refuse(error);
    } catch (const std::logic_error &error) {
      refuse(error);
    }
  });
  Agreement(ranks).add(text).require("checkpoints");
  return checkpoint;
}

} // namespace mote::runtime
