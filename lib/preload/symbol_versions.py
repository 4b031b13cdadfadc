#!/usr/bin/env python3
"""Reads from libc which versions of the lock functions exist, and which the interposer must define.

Usage: symbol_versions.py READELF HEADER PRELOAD_SCRIPT RUNTIME_SCRIPT COMPILER...
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

INTERPOSED = re.compile(
    r"(?:(?:__)?(?P<lock>(?:pthread_(?:mutex|cond|rwlock)|mtx|cnd)_[a-z]+)(?:_np)?"
    r"|(?:__(?=pthread_once))?(?P<watched>clone|mlockall|mmap|mmap64|mremap|prctl|shmat|syscall"
    r"|sem_(?:wait|timedwait|clockwait|trywait|post)|pthread_barrier_wait|pthread_spin_(?:un)?lock"
    r"|pthread_once|call_once|f(?:un)?lockfile))"
    r"@@?(?P<version>GLIBC_[\d.]+)"
)

PRIVATE_NODE = "MARKWORD_PRIVATE { global: mw_internal_private_*; local: *; };"

# The runtime's own library has these too.
LINKED = ("mlockall", "prctl", "syscall")

# Before this version a condition variable was a single word.
NEW_CONDITIONS = (2, 3, 2)


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def number_of(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.removeprefix("GLIBC_").split("."))


def nodes_of(names: dict[str, list[str]]) -> str:
    return "".join(f"{version} {{ global: {'; '.join(names[version])}; }};\n" for version in names)


def main() -> None:
    readelf, header, preload_script, runtime_script, *compiler = sys.argv[1:]
    libc = output_of(*compiler, "-print-file-name=libc.so.6").strip()
    symbols = sorted(set(output_of(readelf, "--dyn-syms", "--wide", libc).split()))

    directives: dict[str, str] = defaultdict(str)
    names: dict[str, list[str]] = defaultdict(list)
    linked_names: dict[str, list[str]] = defaultdict(list)
    lines = ["// Made by symbol_versions.py.", "#pragma once"]
    for match in filter(None, map(INTERPOSED.fullmatch, symbols)):
        function, version = match["lock"] or match["watched"], match["version"]
        if function.startswith("pthread_cond") and number_of(version) < NEW_CONDITIONS:
            function = f"old_{function}"
            lines.append(f'#define MW_VERSION_OF_{function} "{version}"')
        directives[function] += f".symver interposed_{function}, {match[0]}\\n"
        names[version].append(match[0].partition("@")[0])
        if function in LINKED:
            name = f"linked_{function}"
            directives[name] += f".symver interposed_{name}, {function}@{version}\\n"
            linked_names[version].append(function)
    lines += [f'#define MW_SYMVERS_{function} "{text}"' for function, text in directives.items()]
    Path(header).write_text("\n".join(lines) + "\n")

    Path(preload_script).write_text(nodes_of(names) + PRIVATE_NODE + "\n")
    Path(runtime_script).write_text(nodes_of(linked_names))


if __name__ == "__main__":
    main()
