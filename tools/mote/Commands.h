// The commands that do more than call the driver. They throw on failure.
#pragma once

#include "tools/mote/Options.h"

namespace mote::tool {

void run(const Options &options);
void explain(const Options &options);
void bench(Options options);
void verify(const Options &options);
void sample(const Options &options);
void listDevices();
/// Times each plan on a GPU, and has the cache keep the fastest.
GpuPlan tune(const Options &options);
void listExamples();
void startFromExample(const Options &options);

} // namespace mote::tool
