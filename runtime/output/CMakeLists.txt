find_package(GIF REQUIRED)
find_package(PNG REQUIRED)

mote_library(MoteOutput
  Canvas.cpp Film.cpp Framing.cpp Image.cpp OutputFolder.cpp Painter.cpp Picture.cpp Recorder.cpp RunFiles.cpp
  Selection.cpp Series.cpp
  LINK MoteCore GIF::GIF PNG::PNG)
