"""Filmroom at two sizes: python -m benchmarks.scale [--keep FOLDER]

On SQLite, or with DATABASE_URL in databases of its own on that server, named after the one in the URL.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.scale import tables
from benchmarks.scale.installations import Installation

PARTS = ("fill", "pages", "learning", "serving")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000], metavar="RUNS")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the filled databases, or use those kept")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument(
        "--from-sqlite", action="store_true", help="restore the larger size from the kept SQLite, which is quicker"
    )
    return parser.parse_args()


def main() -> None:
    chosen, server = arguments(), os.environ.get("DATABASE_URL", "")
    with ExitStack() as stack:
        folder = chosen.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        small, large = (Installation(folder.resolve(), str(size), server) for size in chosen.sizes)
        for each in () if chosen.keep else (small, large):
            stack.callback(each.remove)
        if chosen.from_sqlite and not large.home.exists():
            large.restore(Installation(large.home.parent, str(chosen.sizes[1]), ""))
        seconds = [small.filled(0, chosen.sizes[0]), large.filled(*chosen.sizes, like=small)]
        if "fill" in chosen.only:
            print(tables.filling(chosen.sizes, *seconds))
        if "pages" in chosen.only:
            print(tables.pages(chosen.sizes, small.stage("pages"), large.stage("pages")))
        if "learning" in chosen.only:
            print(tables.learning(chosen.sizes, small.stage("learning"), large.stage("learning")))
        if "serving" in chosen.only:
            spare = Installation(small.home.parent, "serving", server)  # the imports stay in it
            stack.callback(spare.remove)
            spare.create(like=small)
            print(tables.serving(spare.stage("serving")))


if __name__ == "__main__":
    main()
