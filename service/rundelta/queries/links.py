"""Our own URLs. They name runs by id."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from rundelta.model.runs import Run


@dataclass(frozen=True)
class Links:
    base: str

    def to(self, path: str, parameters: Mapping[str, Any] | None = None) -> str:
        return self.base + path + ("?" + urlencode(parameters, doseq=True, quote_via=quote) if parameters else "")

    def run(self, run: Run) -> str:
        return self.to(f"/runs/{run.id}")

    def case(self, baseline: Run, candidate: Run, key: str, settings: Mapping[str, Any]) -> str:
        renamed = {"pair_by" if name == "key" else name: value for name, value in settings.items()}
        return self.to(f"/compare/{baseline.id}/{candidate.id}/case", {"key": key} | renamed)

    def compare(self, baseline: Run, candidate: Run, settings: Mapping[str, Any]) -> str:
        experiments = orjson.dumps([baseline.id, candidate.id]).decode()
        return self.to(f"/default/experiments/{candidate.suite_id}/compare", {"experiments": experiments, **settings})
