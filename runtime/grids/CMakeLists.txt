mote_library(MoteGrids
  DenseGrid.cpp Exchange.cpp Grid.cpp HashRoot.cpp Keeping.cpp NodePool.cpp SparseGrid.cpp TouchedBlocks.cpp
  LINK MoteCore)
