#include "tools/mote/CommandLine.h"

int main(int argc, char **argv) { return mote::tool::runCommandLine(argc, argv); }
