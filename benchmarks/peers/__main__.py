"""Runs the peer in the module that the first argument names, on an assignment given as JSON."""

import sys
from importlib import import_module

import msgspec

from benchmarks.peers import Assignment

if __name__ == "__main__":
    assignment = msgspec.json.decode(sys.argv[2], type=Assignment, dec_hook=lambda to, x: to(x))
    import_module(f"benchmarks.peers.{sys.argv[1]}").run(assignment)
