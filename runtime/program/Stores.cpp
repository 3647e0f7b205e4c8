#include "runtime/program/Stores.h"

namespace mote::runtime {

void storeInSet(ParticleSet &set, const Incoming &values, Team &team) {
  const std::vector<SlotIndex::Entry> particles = set.listById();
  team.forRanges(values.count(), ParticleSet::kMaxPieceParticles, std::ssize(values.columns()),
                 [&](int64_t begin, int64_t end) {
                   for (const int number : values.columns()) {
                     const ColumnView column = set.storage().column(number);
                     for (int64_t element = begin; element < end; ++element)
                       storeBits(column[particles[element].slot], column.size, values.bits(element, number));
                   }
                 });
  for (const int column : values.columns())
    set.noteWrite(column);
}

void storeInGrid(Grid &grid, const Incoming &values) {
  const int activeColumn = grid.description().activeColumn;
  for (int64_t element = 0; element < values.count(); ++element) {
    const Index index = values.cell(element);
    const bool activates = values.listsCells() || std::ranges::any_of(values.columns(), [&](int column) {
                             return values.bits(element, column);
                           });
    if (activates)
      grid.touch(Box::around(index));
    const Grid::Cell cell = grid.find(index);
    if (activates && activeColumn >= 0)
      store(grid.address(cell, activeColumn), 1.0F);
    // Untouched pages stay unwritten, and so does the block of zeros.
    for (const int column : values.columns())
      if (const uint64_t bits = values.bits(element, column);
          bits != loadBits(grid.address(cell, column), grid.columnSize(column)))
        storeBits(grid.address(cell, column), grid.columnSize(column), bits);
  }
}

} // namespace mote::runtime
