find_library(ZIP_LIBRARY zip REQUIRED)
find_package(pugixml REQUIRED)

mote_library(MoteFormats
  ArchiveReader.cpp ArchiveWriter.cpp ColumnMap.cpp ColumnMapBinding.cpp CsvCells.cpp CsvLayout.cpp CsvReader.cpp
  CsvWriter.cpp File.cpp Formats.cpp ImageOrder.cpp LammpsLayout.cpp Leftovers.cpp MappedFile.cpp Meanings.cpp Names.cpp Npy.cpp
  NpzReader.cpp NpzWriter.cpp Numbers.cpp Pages.cpp PlyReader.cpp PlyWriter.cpp SharedFile.cpp SnapshotBuilder.cpp
  Table.cpp Text.cpp UnpagedArchive.cpp Vtk.cpp XyzLayout.cpp Zip.cpp
  LINK MoteBase ${ZIP_LIBRARY} pugixml::pugixml zstd)
