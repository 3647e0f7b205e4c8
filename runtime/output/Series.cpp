#include "runtime/output/Series.h"

#include "runtime/output/OutputFolder.h"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <cmath>
#include <optional>
#include <sstream>

namespace mote::io {
namespace {

constexpr const char *kPvdHeader =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
constexpr const char *kPvdFooter = "</Collection>\n</VTKFile>\n";

/// ParaView merges frames of equal time, so one that does not advance is stamped just after the last.
double advance(std::optional<double> &last, double time) {
  if (!std::isfinite(time) || (last && time <= *last))
    time = last ? *last + 1e-9 * std::max(std::abs(*last), 1e-9) : 0;
  return last.emplace(time);
}

} // namespace

std::unique_ptr<Series> Series::pvd(const std::filesystem::path &folder, const std::string &name,
                                    const std::string &extension, std::span<const Entry> earlier,
                                    std::function<int64_t(int64_t)> fileFrame) {
  auto spell = [name, extension, fileFrame = std::move(fileFrame),
                lastTime = std::optional<double>()](Entry entry) mutable {
    pugi::xml_document document;
    pugi::xml_node dataSet = document.append_child("DataSet");
    dataSet.append_attribute("timestep") = fmt::format("{}", advance(lastTime, entry.time)).c_str();
    dataSet.append_attribute("file") = framePath(name, fileFrame(entry.frame), extension).c_str();
    std::ostringstream text;
    dataSet.print(text);
    return text.str();
  };
  return std::make_unique<Series>(folder / seriesPath(name), kPvdHeader, spell, kPvdFooter, earlier);
}

std::unique_ptr<Series> Series::csv(const std::filesystem::path &folder, std::span<const Entry> earlier) {
  const auto spell = [](Entry entry) { return fmt::format("{},{}\n", entry.frame, entry.time); };
  return std::make_unique<Series>(folder / kTimesName, "frame,time\n", spell, "", earlier);
}

Series::Series(const std::filesystem::path &path, std::string_view header, Speller spell, std::string footer,
               std::span<const Entry> earlier)
    : file(path), spell(std::move(spell)), footer(std::move(footer)) {
  std::string text(header);
  for (const Entry entry : earlier)
    text += this->spell(entry);
  footerOffset = std::ssize(text);
  file.write(text + this->footer);
  file.publish();
}

void Series::add(Entry entry) {
  const std::string text = spell(entry);
  // Blanks after the footer are harmless, so the file grows first, which is where a full disk fails.
  file.seek(footerOffset + std::ssize(footer));
  file.write(std::string(text.size(), ' '));
  file.seek(footerOffset);
  file.write(text + footer);
  footerOffset += std::ssize(text);
}

} // namespace mote::io
