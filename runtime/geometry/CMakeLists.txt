find_library(EMBREE_LIBRARY embree3 REQUIRED)

mote_library(MoteGeometry
  Copies.cpp Distances.cpp Edges.cpp HeightMap.cpp LoadDistances.cpp Mesh.cpp Scene.cpp Shells.cpp Solid.cpp
  LINK MoteFormats ${EMBREE_LIBRARY})
