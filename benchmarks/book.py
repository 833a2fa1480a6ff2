"""A rebuild of the book with nothing changed, beside the cold build, in a copy of the sources."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, best_time

ROOT = Path(__file__).parents[1]

# `jupyter-book build .`, which then reports its own peak memory.
BUILD = """
import resource, sys
from jupyter_book.cli.main import main
main(["build", "."], standalone_mode=False)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copytree(ROOT / "book", copy / "book")
        for name in ("_config.yml", "_toc.yml", "README.md"):
            shutil.copy(ROOT / name, copy)
        logs: list[str] = []

        def build() -> None:
            command = [sys.executable, "-c", BUILD]
            logs.append(subprocess.check_output(command, cwd=copy, text=True))

        def pages() -> dict[Path, bytes]:
            return {page: page.read_bytes() for page in copy.glob("_build/html/book/*.html")}

        cold = best_time(build, budget=0)
        before = pages()
        warm = best_time(build, budget=5)
        yield Row(
            job="rebuild of the book, nothing changed",
            peer="the cold build",
            seconds=warm,
            peer_seconds=cold,
            target=10,
            accuracy="the same pages" if pages() == before else "the pages differ",
            megabytes=float(logs[-1].split()[-1]),
        )
