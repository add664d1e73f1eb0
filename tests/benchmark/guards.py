"""What the key guard costs on a large snapshot."""

from pathlib import Path

import duckdb

from . import erpipe, report
from .options import BenchmarkError, Options, scratch

TABLE = "acme/plain/LINES"
SETTINGS = '[sources.plain]\nkey = ["doc", "line"]\n'


def measure(options: Options) -> str:
    count = options.scaled(50_000_000)
    with scratch() as landing:
        file = landing / f"{TABLE}.csv"
        _land(file, count)
        title = f"A snapshot of {count:,} rows and {file.stat().st_size / 1e9:.1f} GB"
        rows = [
            _row("with the key guard", SETTINGS, landing, count, options),
            _row("without", SETTINGS + 'guards_off = ["key"]\n', landing, count, options),
        ]
    return report.table((title, "Seconds", "Peak MiB"), rows)


def _land(file: Path, count: int) -> None:
    file.parent.mkdir(parents=True)
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.sql(f"""
            SELECT printf('D%09d', i // 5) AS doc, i % 5 AS line,
                i * 7 % 1000 AS account, i % 9973 / 100 AS amount
            FROM range({count}) AS numbers(i)""").write_csv(str(file))


def _row(label: str, settings: str, landing: Path, count: int, options: Options) -> list[str]:
    usages = [_load(settings, landing, count, options) for _ in range(options.repeat)]
    seconds = min(usage.seconds for usage in usages)
    return [label, f"{seconds:.2f}", f"{max(usage.peak_mib for usage in usages):.0f}"]


def _load(settings: str, landing: Path, count: int, options: Options) -> erpipe.Usage:
    with scratch() as lake:
        (lake / "config/acme").mkdir(parents=True)
        (lake / "config/acme/tenant.toml").write_text(settings)
        usage = erpipe.run(options, landing, lake)
        parts = duckdb.read_parquet(str(lake / "ready" / TABLE / "g1/*.parquet"))
        if len(parts) != count:
            raise BenchmarkError(f"expected {count} rows, found {len(parts)}")
    return usage
