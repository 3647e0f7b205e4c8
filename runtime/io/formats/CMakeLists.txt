find_library(CSV_LIBRARY csv REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

target_sources(MoteIo PRIVATE
  CsvCells.cpp CsvLayout.cpp CsvReader.cpp CsvWriter.cpp Formats.cpp LammpsLayout.cpp Leftovers.cpp Meanings.cpp
  Names.cpp Npy.cpp NpzReader.cpp NpzWriter.cpp Numbers.cpp PlyReader.cpp PlyWriter.cpp Schema.cpp SchemaBinding.cpp
  SnapshotBuilder.cpp Table.cpp Text.cpp XyzLayout.cpp Zip.cpp)
target_link_libraries(MoteIo PRIVATE ${CSV_LIBRARY} ${ZIP_LIBRARY})
