// Turns a simulation's frames into files for ParaView and a preview, on a thread of its own.
#pragma once

#include "runtime/io/Film.h"
#include "runtime/io/Vtk.h"
#include "runtime/io/formats/Formats.h"

#include <future>
#include <map>

namespace mote::io {

struct RecorderOptions {
  bool grids = false;
  Format format = Format::Vtk;
  /// The fields to write, or empty for all. A set's ids and position are always written.
  std::vector<std::string> fields;
  /// Only frames whose number is a multiple of this are recorded.
  int64_t every = 1;
  /// Empty for the speed of particles, or the first field of a grid.
  std::string colorField;
};

struct Frame {
  runtime::Snapshot globals;
  /// One for each of the recorder's sources.
  std::vector<runtime::Snapshot> snapshots;
};

class Recorder {
public:
  struct Result {
    std::string purpose;
    std::filesystem::path path;
  };

  /// Throws if nothing that can be drawn has the colour field. The description must outlive the recorder.
  Recorder(const abi::Description &description, const RecorderOptions &options);

  const std::vector<Source> &sources() const { return chosen; }

  /// Takes a folder that has been claimed.
  void open(const std::filesystem::path &claimed) { folder = claimed; }
  /// Starts to write a frame once the last one is written, and throws if that one failed.
  void add(Frame frame);
  /// Waits for the last frame and draws the preview.
  std::vector<Result> finish();

private:
  void write(const Frame &frame);
  void wait();

  std::vector<Source> chosen;
  Film film;
  std::filesystem::path folder;
  std::map<std::string, Series> series;
  int64_t frames = 0;
  /// Last, since its destructor waits for a thread that uses the other members.
  std::future<void> writing;
};

} // namespace mote::io
