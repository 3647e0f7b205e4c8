"""Makes an unpacked wheel content with the C++ library of manylinux_2_28, which is GCC 7's.

conda-forge builds LLVM, Embree and Mote with a later GCC. Bundling its C++ library would put two in one
process, and exceptions pass between Mote and nanobind's backend, which uses the system's. So only the parts
of GCC's archive that the old library lacks become a library. It is searched after the system's, which thereby
keeps all state, such as locales, and which alone is used where it is recent enough.
"""

import argparse
import os
import re
import struct
import subprocess
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection, GNUVerSymSection

SYSTEM_LIBRARY = "libstdc++.so.6"
BACKPORTS = "libmote_backports.so"
LATEST_VERSIONS = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}
UNVERSIONED = 1


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_too_new(version: str) -> bool:
    family, _, number = version.rpartition("_")
    return family in LATEST_VERSIONS and tuple(map(int, number.split("."))) > LATEST_VERSIONS[family]


def missing_symbols(library: Path) -> set[str]:
    needed = re.findall(r"(\S+)@(\S+)", run("nm", "--dynamic", "--undefined-only", library))
    return {symbol for symbol, version in needed if is_too_new(version)}


def link_backports(symbols: set[str], library: Path) -> None:
    """Takes the archive's members that define the symbols, and those that these need in turn."""
    archive = run("g++", "-print-file-name=libstdc++.a").strip()
    listing = run("nm", "--print-file-name", "--extern-only", "--defined-only", "--quiet", archive)
    member_of = {symbol: member for member, symbol in re.findall(r":([^:\n]+):\w+ \w (\S+)", listing)}
    members: set[str] = set()
    with tempfile.TemporaryDirectory() as folder:
        run("ar", "x", "--output", folder, archive)
        while symbols:
            members |= {f"{folder}/{member_of[symbol]}" for symbol in symbols}
            options = ["-shared", "-s", f"-Wl,-soname,{BACKPORTS},-z,defs", "-o", str(library)]
            run("g++", *options, *sorted(members), "-lstdc++", archive, "-pthread")
            symbols = missing_symbols(library)
    run("patchelf", "--remove-rpath", library)


def forget_new_versions(library: Path) -> None:
    """The loader refuses a library that lists a version which is not there, even if no symbol uses it."""
    with library.open("r+b") as file:
        sections = list(ELFFile(file).iter_sections())
        (needs,) = (section for section in sections if isinstance(section, GNUVerNeedSection))
        (uses,) = (section for section in sections if isinstance(section, GNUVerSymSection))
        need_bytes, forgotten = bytearray(needs.data()), set()
        need_at = 0
        for need, listed in needs.iter_versions():
            versions, version_at = list(listed), need_at + need["vn_aux"]
            for version in versions:
                if is_too_new(version.name):
                    old = next(other for other in versions if not is_too_new(other.name))
                    entry = (old["vna_hash"], old["vna_flags"], version["vna_other"], old["vna_name"])
                    struct.pack_into("<IHHI", need_bytes, version_at, *entry)
                    forgotten.add(version["vna_other"])
                version_at += version["vna_next"]
            need_at += need["vn_next"]
        indices = [
            UNVERSIONED if use in forgotten else use for (use,) in struct.iter_unpack("<H", uses.data())
        ]
        for section, data in (needs, bytes(need_bytes)), (uses, struct.pack(f"<{len(indices)}H", *indices)):
            file.seek(section["sh_offset"])
            file.write(data)


def use_backports(library: Path, folder: Path) -> None:
    forget_new_versions(library)
    run(
        "patchelf",
        "--force-rpath",
        "--add-rpath",
        f"$ORIGIN/{os.path.relpath(folder, library.parent)}",
        library,
    )
    run("patchelf", "--remove-needed", SYSTEM_LIBRARY, library)
    # Each goes to the front.
    for name in BACKPORTS, SYSTEM_LIBRARY:
        run("patchelf", "--add-needed", name, library)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="the folder of a wheel that auditwheel has repaired")
    wheel = parser.parse_args().wheel
    (folder,) = wheel.glob("*.libs")
    missing = {library: symbols for library in wheel.rglob("*.so*") if (symbols := missing_symbols(library))}
    link_backports(set().union(*missing.values()), folder / BACKPORTS)
    for library in missing:
        use_backports(library, folder)


if __name__ == "__main__":
    main()
