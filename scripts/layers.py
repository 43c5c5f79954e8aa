#!/usr/bin/env python3
"""Fails on an include or a require that points to a higher layer: scripts/layers.py [CHECKOUT]"""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From top to bottom. A folder may use itself and those after it. A subfolder that is not listed is part of its parent.
LAYERS = {
    "src": "cli bind bind/types bind/marshal bind/args measure counters core/graph core/kernel core/memory core "
           "record backend compile program inject cupti profile base".split(),
    "lua/gpulua": "cli repl run api views analysis results util".split(),
}
# These are written as a user's would be, and use no layer at all.
OUTSIDE = {"src": "src/modules", "lua/gpulua": "lua/experiments"}
# The headers of a library, and the only folders that may include them.
OWNERS = {r"cupti\w*\.h|cupti/cupti\.h": ("src/cupti/",), r"oneapi/.*|zstd\.h": ("src/base/",),
          r"elfutils/.*|dwarf\.h": ("src/program/",),
          r"lua\.h|lauxlib\.h|lualib\.h": ("src/cli/", "src/bind/", "src/modules/")}

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)')
# Any string that names a module counts, so that lazy requires and computed names are seen too.
MODULE = re.compile(r"""["']gpulua\.(\w+\.[\w.]*)["']""")


def layer_of(path: str, layers: list[str]) -> str:
    """Returns the innermost listed folder that holds the path, or "" if none does."""
    return max((layer for layer in layers if path.startswith(layer + "/")), key=len, default="")


def uses(file: Path) -> Iterator[tuple[int, str]]:
    """Yields the line and the path of everything that a file includes or requires."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if file.suffix == ".lua":
            yield from ((number, name.replace(".", "/")) for name in MODULE.findall(line))
        else:
            yield from ((number, name) for name in INCLUDE.findall(line))


def faults(root: Path, top: str, file: Path) -> Iterator[str]:
    """Yields a message for each use that the file may not make."""
    layers, name = LAYERS[top], file.relative_to(root).as_posix()
    own = layer_of(name.removeprefix(top + "/"), layers)
    if not own and not name.startswith(OUTSIDE[top] + "/"):
        yield f"{name}: its folder is in no layer"
        return
    for number, used in uses(file):
        other = layer_of(used, layers)
        if ".." in used.split("/"):
            yield f"{name}:{number}: {used} must be named from {top}/"
        elif other and not own:
            yield f"{name}:{number}: {used} is private, and {OUTSIDE[top]} has only the public API"
        elif other and layers.index(other) < layers.index(own):
            yield f"{name}:{number}: {used} is in {other}, which lies above {own}"
        for pattern, owners in OWNERS.items():
            if re.fullmatch(pattern, used) and not name.startswith(owners):
                yield f"{name}:{number}: {used} is only for {' and '.join(owners)}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent)
    found = [fault for top in LAYERS
             for file in sorted({*(root / top).rglob("*"), *(root / OUTSIDE[top]).rglob("*")})
             if file.suffix in (".c", ".h", ".cpp", ".lua") for fault in faults(root, top, file)]
    sys.stderr.writelines(fault + "\n" for fault in found)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
