"""What a capable user would do instead: one DuckDB join. It reads only the fields that its answer needs."""

import json
import resource
import subprocess
import sys
import time

from bench import parquet
from bench.generator import Truth

QUERY = """
SELECT count(*),
       count(*) FILTER (a.output <> b.output OR a.passed <> b.passed OR a.{accuracy} <> b.{accuracy}),
       count(*) FILTER (a.passed AND NOT b.passed),
       count(*) FILTER (b.passed AND NOT a.passed),
       avg(b.{accuracy}),
       avg(a.{accuracy}), avg(a.latency_ms), avg(b.latency_ms), sum(a.cost_usd), sum(b.cost_usd)
FROM {read}(?) a FULL JOIN {read}(?) b USING (id)
"""


def ask_duckdb(paths, truth):
    """Seconds and peak bytes. Starting Python and importing DuckDB are not counted."""
    printed = subprocess.run([sys.executable, "-m", "bench.peer", *paths], stdout=subprocess.PIPE, check=True).stdout
    seconds, memory, row = json.loads(printed)
    truth.check(Truth(*row[:5]), "DuckDB")
    return seconds, memory


if __name__ == "__main__":
    import duckdb

    is_table = sys.argv[1].endswith(".csv")
    query = QUERY.format(
        read="read_csv" if is_table else "read_json", accuracy='"scores.accuracy"' if is_table else "scores.accuracy"
    )
    query = parquet.QUERY if sys.argv[1].endswith(".parquet") else query
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    began = time.perf_counter()
    answer = connection.execute(query, sys.argv[1:]).fetchone()
    print(json.dumps([time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, answer]))
