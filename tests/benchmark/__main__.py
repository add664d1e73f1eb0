"""Times erpipe beside Polars and DuckDB, checks every answer, and prints Markdown.

Times are the best of --repeat runs. erpipe's cover its whole process and a fresh lake.
The peers run warm in this process, are told the column types, and each uses the fastest
of its ways. Inputs are kept under target/benchmark/, which is safe to delete.
"""

import argparse
import sys
from pathlib import Path

from . import (
    dictionary,
    erpipe,
    functions,
    guards,
    limits,
    memory,
    report,
    start,
    throughput,
    views,
)
from .options import FULL_MEGABYTES, ROOT, BenchmarkError, Options

ONLY_WHEN_NAMED = {
    "memory": memory.measure,
    "guards": guards.measure,
    "limits": limits.measure,
    "dictionary": dictionary.measure,
    "views": views.measure,
    "start": start.measure,
    "functions": functions.measure,
}


def main() -> int:
    names, options = _arguments()
    rows, sections, failed = [], [], False
    for name in names:
        report.progress(name)
        try:
            if name in ONLY_WHEN_NAMED:
                sections.append(ONLY_WHEN_NAMED[name](options))
            else:
                rows.append(throughput.measure(name, options))
        except BenchmarkError as error:
            report.progress(f"  FAILED: {error}")
            failed = True
    if rows:
        sections.insert(0, report.table(throughput.HEADER, rows))
    if sections:
        print(*sections, report.machine(options, erpipe.version(options)), sep="\n\n")
    return int(failed)


def _arguments() -> tuple[list[str], Options]:
    parser = _parser()
    given = parser.parse_args()
    options = Options(given.erpipe.resolve(), given.megabytes, given.seed, given.repeat)
    usual = list(throughput.jobs(options))
    known = [*usual, *ONLY_WHEN_NAMED]
    for name in given.names:
        if name not in known:
            parser.error(f"no workload is named {name}; choose from {', '.join(known)}")
    if min(options.megabytes, options.repeat) < 1:
        parser.error("--megabytes and --repeat must be at least 1")
    if not options.erpipe.is_file():
        parser.error(f"{options.erpipe} is missing; run `cargo build --release`")
    return given.names or usual, options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tests.benchmark", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="wide, narrow, sparse, array, gzip, csv, parquet, partitioned, small-files "
        f"(all of them by default); only when named: {', '.join(ONLY_WHEN_NAMED)}",
    )
    parser.add_argument(
        "--erpipe",
        type=Path,
        default=ROOT / "target" / "release" / "erpipe",
        help="the command to time; the functions' binaries are taken from beside it",
    )
    parser.add_argument(
        "--megabytes",
        type=int,
        default=FULL_MEGABYTES,
        help="an input's size as text (default %(default)s); all workloads scale with it",
    )
    parser.add_argument("--seed", type=int, default=1, help="default %(default)s")
    parser.add_argument("--repeat", type=int, default=3, help="default %(default)s")
    return parser


if __name__ == "__main__":
    sys.exit(main())
