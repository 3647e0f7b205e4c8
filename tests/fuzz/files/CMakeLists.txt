# Built only on request, by fuzz.sh. It compiles the readers again, with coverage and sanitizers.
file(GLOB formats CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/formats/*.cpp
                                    ${PROJECT_SOURCE_DIR}/runtime/geometry/*.cpp)
set(readers core/Checkpoint.cpp core/CheckpointFile.cpp core/Incoming.cpp cpu/Arranging.cpp
            cpu/particles/Arranging.cpp cpu/particles/Exchange.cpp grids/Exchange.cpp)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

add_executable(fuzz-files EXCLUDE_FROM_ALL FuzzCheckpoint.cpp FuzzFiles.cpp ${formats} ${readers})
target_compile_options(fuzz-files PRIVATE ${sanitize} -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(fuzz-files PRIVATE ${sanitize})
target_link_libraries(fuzz-files PRIVATE MoteCpu)
