find_package(GIF REQUIRED)
find_package(PNG REQUIRED)

mote_library(MoteOutput
  Canvas.cpp Film.cpp Framing.cpp Image.cpp OutputFolder.cpp Painter.cpp Picture.cpp Plot.cpp Recorder.cpp
  Relief.cpp RunFiles.cpp Sampling.cpp Selection.cpp Series.cpp TableFiles.cpp
  LINK MoteCore GIF::GIF PNG::PNG)
