"""The reader against the installed SDK."""

import ast
import json
from importlib.util import find_spec
from pathlib import Path

from rundelta.readers.harnesses.evals.opik_metrics import direction_of
from support.opik_sdk import needs_opik, run_with_sdk

pytestmark = needs_opik

REPORT = """
import json, sys
from types import SimpleNamespace as Of
from opik.api_objects.dataset.test_suite.suite_result_constructor import build_suite_result
from opik.evaluation.metrics.score_result import ScoreResult

def result(case, outcomes):
    scores = [ScoreResult(f"check {n}", float(o == "P"), scoring_failed=o == "E") for n, o in enumerate(outcomes)]
    about = Of(dataset_item_id=case, dataset_item=None, task_output={"input": case, "output": "Go"}, trace_id=None)
    return Of(test_case=about, score_results=scores, trial_id=0, task_execution_time=1, scoring_time=1)

def report(cases):
    results = [result(*each) for each in cases.items()]
    run = Of(test_results=results, experiment_id="1", experiment_name="run", experiment_url=None)
    return build_suite_result(run).to_report_dict()

print(json.dumps([report(json.loads(each)) for each in sys.argv[1:]]))
"""


def metric_names():
    """Each text that the SDK's metrics pass as `name`, or have as its default. Many cannot be built offline."""
    for path in (Path(find_spec("opik").origin).parent / "evaluation/metrics").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            given = [(node.arg, node.value)] if isinstance(node, ast.keyword) else []
            if isinstance(node, ast.arguments):
                given = zip([each.arg for each in reversed(node.args)], reversed(node.defaults), strict=False)
                given = [*given, *zip([each.arg for each in node.kwonlyargs], node.kw_defaults, strict=True)]
            yield from (v.value for name, v in given if name == "name" and isinstance(v, ast.Constant) and v.value)


def test_every_metric_of_the_sdk_has_a_direction():
    names = set(metric_names())
    assert names >= {"sycophancy_eval_metric", "gender_bias_judge", "conversation_compliance_risk"}
    assert [name for name in names if direction_of(name) is None] == []


def test_a_suites_case_needs_all_its_assertions_scored(runs, tmp_path):
    before = {"none": "F", "crashed": "PF", "failed": "PP", "same": "PP"}
    after = {"none": "", "crashed": "PE", "failed": "EF", "same": "PP"}
    reports = json.loads(run_with_sdk(REPORT, runs.daemon, tmp_path, before, after))
    compared = runs.compare(*map(json.dumps, reports), ("json", "json"))
    assert compared.statuses() == {
        "none": "unscored",
        "crashed": "unscored",
        "failed": "regressed",
        "same": "unchanged",
    }
    assert compared.get()["regressions"][0]["assertion"] == "check 1"
