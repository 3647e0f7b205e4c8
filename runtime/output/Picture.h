// One picture of a program's state, drawn as the preview's frames are.
#pragma once

#include "runtime/core/Program.h"
#include "runtime/output/Film.h"
#include "runtime/output/Image.h"
#include "runtime/output/View.h"

namespace mote::io {

/// Says the global `time`, if there is one.
std::string captionOf(const runtime::Snapshot &globals, const std::string &otherwise);
std::optional<double> timeOf(const runtime::Snapshot &globals);

/// A film of one shot. Throws if there is nothing to draw.
Film takeShot(const runtime::Program &program, const FilmOptions &options,
              const std::string &untimedCaption = "");

Image drawPicture(const runtime::Program &program, const FilmOptions &options, const View &view);

} // namespace mote::io
