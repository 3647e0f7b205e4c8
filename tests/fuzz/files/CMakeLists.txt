# Built only on request. It compiles the readers again, with coverage and sanitizers.
file(GLOB formats CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/io/formats/*.cpp)
set(io ${PROJECT_SOURCE_DIR}/runtime/io)
set(sample ${PROJECT_SOURCE_DIR}/compiler/tools/mote/sample)
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

find_package(pugixml REQUIRED)
add_executable(fuzz-files EXCLUDE_FROM_ALL FuzzFiles.cpp ${formats} ${io}/File.cpp ${io}/Source.cpp ${io}/Vtk.cpp
                                           ${sample}/Fill.cpp ${sample}/Mesh.cpp ${sample}/Shells.cpp)
target_compile_options(fuzz-files PRIVATE ${sanitize} -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(fuzz-files PRIVATE ${sanitize})
target_link_libraries(fuzz-files PRIVATE MoteAbi fmt::fmt pugixml::pugixml ${CSV_LIBRARY} ${ZIP_LIBRARY})
