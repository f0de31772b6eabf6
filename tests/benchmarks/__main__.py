"""`python -m tests.benchmarks [PART ...]` prints the tables of README.md."""

import platform
import sys
from importlib.metadata import version

from . import admin, cpu, files, footprint, large_apis, listeners, loopback, stack, viewset

PARTS = {
    "cpu": cpu.contenders,
    "django": cpu.inside_django,
    "viewset": viewset.against_rest,
    "stack": stack.against_rest,
    "repeats": stack.repeats,
    "admin": admin.against_the_pages,
    "files": files.both_ways,
    "search": large_apis.finding,
    "large": large_apis.starting,
    "scale": cpu.scale,
    "start": footprint.start_up,
    "memory": footprint.memory,
    "listeners": listeners.beside_a_page,
    "loopback": loopback.throughput,
}

if not set(sys.argv[1:]) <= PARTS.keys():
    sys.exit(f"The parts are {', '.join(PARTS)}.")
packages = [f"{name} {version(name)}" for name in ("django", "django-mcpz", "mcp", "fastmcp")]
print(f"Python {platform.python_version()} on {platform.machine()};", ", ".join(packages))
for name in sys.argv[1:] or PARTS:
    head, *rows = PARTS[name]()
    print(f"\n{name}\n")
    for row in head, ["---"] * len(head), *rows:
        print(f"| {' | '.join(row)} |", flush=True)
