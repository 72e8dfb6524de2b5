"""The benchmark's Parquet shape: the NDJSON runs as DuckDB writes them, and a peer that hashes every column."""

import subprocess
import sys

COLUMNS = {
    **dict.fromkeys(("id", "category", "input", "output"), "VARCHAR"),
    "passed": "BOOLEAN",
    "scores": "STRUCT(accuracy DOUBLE, tone DOUBLE)",
    "reason": "VARCHAR",
    "usage": "STRUCT(input_tokens BIGINT, output_tokens BIGINT)",
    **dict.fromkeys(("cost_usd", "latency_ms"), "DOUBLE"),
    "timestamp": "VARCHAR",
}
_HASHED = ("category", "input", "output", "reason", "timestamp", "scores", "usage")

# A join that named only some columns would leave most of the file unread. Each hash is used, so none is skipped.
QUERY = f"""
SELECT count(*),
       count(*) FILTER (a.output <> b.output OR a.passed <> b.passed OR a.accuracy <> b.accuracy),
       count(*) FILTER (a.passed AND NOT b.passed),
       count(*) FILTER (b.passed AND NOT a.passed),
       avg(b.accuracy),
       avg(a.accuracy), avg(a.latency_ms), avg(b.latency_ms), sum(a.cost_usd), sum(b.cost_usd),
       {", ".join(f"count(*) FILTER (a.{name} <> b.{name})" for name in _HASHED)}
FROM {{side}} a FULL JOIN {{side}} b USING (id)
""".format(
    side="(SELECT id, passed, scores.accuracy, latency_ms, cost_usd, "
    f"{', '.join(f'hash({name}) AS {name}' for name in _HASHED)} FROM read_parquet(?))"
)


def convert(path):
    """Replaces NDJSON with Parquet. In a process of its own, since a child's peak memory starts at its parent's."""
    subprocess.run([sys.executable, "-m", "bench.parquet", path], check=True)


if __name__ == "__main__":
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        engine.execute("SET enable_progress_bar = false")
        rows = engine.sql(f"FROM read_ndjson(?, columns={COLUMNS})", params=sys.argv[1:])
        rows.write_parquet(sys.argv[1], use_tmp_file=True)
