// Turns a simulation's frames into files and a preview, on a thread of its own. Several ranks instead do so
// at once and together, and only the first keeps the history, the series and the preview.
#pragma once

#include "runtime/output/Film.h"
#include "runtime/output/RunFiles.h"
#include "runtime/output/Series.h"
#include "runtime/output/View.h"

#include <future>
#include <map>

namespace mote::io {

struct Frame {
  int64_t number = 0;
  runtime::Snapshot globals;
  /// This rank's slice of each of the recorder's subjects.
  std::vector<runtime::Snapshot> snapshots;
  /// The subjects with the shapes and spacings of this frame. Empty if those are as declared.
  std::vector<Subject> subjects;
};

class Recorder {
public:
  struct Result {
    std::string purpose;
    std::filesystem::path path;
  };

  /// The frames in which one set or grid was as in the frame before, and so was not written again.
  struct Repeats {
    /// Each with the frame that was written.
    std::map<int64_t, int64_t> frames;
    int64_t lastWritten = -1;
    std::array<uint64_t, 2> lastDigest{};
  };

  /// What it has recorded, from which a resumed run goes on.
  struct History {
    std::vector<Series::Entry> frames;
    Film::Reel reel;
    std::map<std::string, Repeats> repeats;
  };

  /// The description must outlive the recorder.
  Recorder(const abi::Description &description, const RecorderOptions &options,
           runtime::Ranks &ranks = runtime::Ranks::alone());

  const std::vector<Subject> &subjects() const { return chosen; }
  /// What a subject's snapshots must hold.
  std::vector<std::string> fieldsOf(const Subject &subject) const;
  /// What it writes in a run that ends at this frame.
  RunFiles filesUpTo(int64_t lastFrame) const;

  /// Takes a folder that has been claimed.
  void open(const std::filesystem::path &claimed, History earlier);
  /// Starts to write a frame once the last one is written, and throws if that one failed.
  void add(Frame frame);

  // These wait for the last frame.

  History history();
  /// Waits until the frames so far are on the disk, where a power cut cannot lose them.
  void synchronize();
  /// Draws the preview.
  std::vector<Result> finish(const View &view = {});

private:
  void write(Frame frame);
  void writeFile(const Subject &subject, const runtime::Snapshot &snapshot, int64_t frame);
  /// Lets the last file that was written serve for this frame too, if it can.
  bool repeat(const Subject &subject, int64_t frame, const std::array<uint64_t, 2> &digest);
  std::filesystem::path pathOf(const Subject &subject, int64_t frame) const;
  void wait();

  runtime::Ranks &ranks;
  RecorderOptions options;
  std::vector<Subject> chosen;
  Film film;
  std::filesystem::path folder;
  std::vector<Series::Entry> frames;
  std::vector<std::unique_ptr<Series>> series;
  std::map<std::string, Repeats> repeats;
  std::vector<Result> results;
  std::set<std::filesystem::path> unsynchronized;
  /// Last, since its destructor waits for a thread that uses the other members.
  std::future<void> writing;
};

} // namespace mote::io
