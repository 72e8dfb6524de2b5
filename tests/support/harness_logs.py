"""Builds small files in the layouts that harnesses write."""

import hashlib
import json
import struct
import zlib

import zstandard

STORED, DEFLATED, ZSTANDARD = 0, 8, 93
LM_EVAL_TIME = "2026-01-02T03-04-05.678901"


def zipped(members, method=ZSTANDARD, stated_size=None):
    """`members` are names with their JSON. Python cannot write Zstandard members, nor lie about a size."""
    body = listing = b""
    for name, document in members:
        data, name = json.dumps(document).encode(), name.encode()
        frames = zstandard.compress(data[:9]) + zstandard.compress(data[9:])
        packed = {STORED: data, DEFLATED: zlib.compress(data, wbits=-15), ZSTANDARD: frames}[method]
        size = stated_size if stated_size and name.startswith(b"samples/") else len(data)
        common = struct.pack("<5H3I2H", 20, 0, method, 0, 33, zlib.crc32(data), len(packed), size, len(name), 0)
        listing += b"PK\1\2\x14\0" + common + struct.pack("<3H2I", 0, 0, 0, 0, len(body)) + name
        body += b"PK\3\4" + common + name + packed
    end = struct.pack("<4H2IH", 0, 0, len(members), len(members), len(listing), len(body), 0)
    return body + listing + b"PK\5\6" + end


def inspect_sample(name, value, model="bot-1", **more):
    return {
        "id": name,
        "epoch": 1,
        "uuid": f"{model}-{name}",
        "input": f"What is {name}?",
        "target": "yes",
        "output": {"model": model, "choices": [{"message": {"id": model, "content": f"Answer {value}"}}]},
        "scores": {"match": {"value": value, "explanation": f"It got {value}."}},
        "events": [{"event": "model", "model": model}],
        "model_usage": {model: {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10, "total_cost": 0.5}},
        "total_time": 2.0,
    } | more


def inspect_log(samples, model="bot-1", **more):
    figures = {"name": "match", "scorer": "match", "metrics": {"accuracy": {"name": "accuracy", "value": 0.75}}}
    return {
        "version": 2,
        "status": "success",
        "eval": {"task": "quiz", "model": model, "run_id": model, "model_args": {"api_key": "hush", "region": "eu"}},
        "plan": {"steps": []},
        "results": {"scores": [figures]},
        "samples": samples,
    } | more


def inspect_members(log):
    header = {name: value for name, value in log.items() if name != "samples"}
    start = [("_journal/start.json", {name: log[name] for name in ("version", "eval", "plan")})]
    samples = [(f"samples/{each['id']}_epoch_{each['epoch']}.json", each) for each in log["samples"]]
    return start + samples + ([] if log["status"] == "started" else [("header.json", header)])


def promptfoo_result(question, outcome, provider="bot", column=0, **more):
    """`outcome` is P, F or E."""
    passed, check = outcome == "P", {"type": "contains", "value": "yes"}
    graded = {"pass": passed, "score": 1 if passed else 0.5, "reason": "Fine" if passed else "It lacks yes"}
    return {
        "id": f"{provider}-{question}-{outcome}",
        "testIdx": 0,
        "promptIdx": column,
        "provider": {"id": f"local:{provider}", "label": provider},
        "prompt": {"raw": f"Say {question}", "label": "Say {{question}}"},
        "vars": {"question": question},
        "testCase": {"vars": {"question": question}, "assert": [check]},
        "response": {"output": outcome, "tokenUsage": {"total": 10, "prompt": 7, "completion": 3}},
        "success": passed,
        "failureReason": "PFE".index(outcome),
        "error": {"P": None, "F": "It lacks yes", "E": "Rate limited"}[outcome],
        "score": 0 if outcome == "E" else graded["score"],
        "namedScores": {} if outcome == "E" else {"correct": int(passed)},
        "gradingResult": None if outcome == "E" else graded | {"componentResults": [graded | {"assertion": check}]},
        "cost": 0 if outcome == "E" else 0.25,
        "latencyMs": 40,
    } | more


def promptfoo_export(results):
    stats = {
        name: sum(each.get("failureReason") == cause for each in results)
        for cause, name in enumerate(("successes", "failures", "errors"))
    }
    numbered = [each | {"testIdx": place} for place, each in enumerate(results)]
    return {"evalId": "eval-1", "results": {"version": 3, "results": numbered, "stats": stats}, "config": {}}


def lm_eval_rows(scores, has_ids=True):
    """`scores` gives each question's result under the strict and the loose filter."""
    docs = [{"question": question} | ({"id": f"id-{question}"} if has_ids else {}) for question in scores]
    return [
        {
            "doc_id": place,
            "doc": doc,
            "target": "4",
            "arguments": {"gen_args_0": {"arg_0": f"Q: {doc['question']}", "arg_1": {"until": ["\n"]}}},
            "resps": [["It is 4"]],
            "filtered_resps": ["4"],
            "filter": name,
            "metrics": ["exact_match"],
            "doc_hash": hashlib.sha256(json.dumps(doc, indent=2).encode()).hexdigest(),
            "exact_match": float(scores[doc["question"]][number]),
        }
        for number, name in enumerate(("strict", "loose"))
        for place, doc in enumerate(docs)
    ]


def lm_eval_results(count, model="bot-1"):
    return {
        "results": {"sums": {"alias": "sums", "exact_match,loose": 0.75, "exact_match,strict": 0.5}},
        "configs": {"sums": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}},
        "versions": {"sums": 1},
        "n-samples": {"sums": {"effective": count}},
        "higher_is_better": {"sums": {"exact_match": True}},
        "config": {"model": "hf", "model_args": f"pretrained={model},token=hush"},
    }


def deepeval_run(scores, metric="Answer Relevancy", passes=lambda score: score >= 0.5):
    """A score of None is a metric that crashed."""
    cases = []
    for order, (question, score) in enumerate(scores.items()):
        outcome = {"error": "The judge is down"} if score is None else {"score": score, "reason": f"It got {score}."}
        success = score is not None and passes(score)
        result = {"name": metric, "threshold": 0.5, "success": success} | outcome
        case = {"name": f"test_case_{order}", "input": question, "actualOutput": "yes", "success": success}
        cases.append(case | {"metricsData": [result], "runDuration": 9, "completionTime": 2, "order": order})
    passed = sum(case["success"] for case in cases)
    counts = {"testPassed": passed, "testFailed": len(cases) - passed}
    return {"testCases": cases, "conversationalTestCases": [], "hyperparameters": {"model": "bot-1"}} | counts


def opik_experiment(name, scores):
    items = [
        {
            "id": f"{name}-{case}",
            "dataset_item_id": case,
            "trace_id": f"trace-{name}-{case}",
            "dataset_item_data": {"id": case, "question": f"What is {case}?", "expected_output": "yes"},
            "evaluation_task_output": {"output": "yes"},
            "feedback_scores": [{"name": score, "value": value, "reason": "So it is"} for score, value in each.items()],
        }
        for case, each in scores.items()
    ]
    experiment = {"id": name, "name": name, "dataset_name": "faq", "feedback_scores": [{"name": "equals", "value": 1}]}
    return {"experiment": experiment, "items": items, "downloaded_at": "2026-01-02T03:04:05"}


def opik_report(trials, thresholds):
    """Each case's trials are spelled with P, F, and E for a failed scoring."""

    def run(number, outcome):
        assertion = {"name": "Is polite", "passed": outcome == "P", "scoring_failed": outcome == "E", "reason": "Rude"}
        return {"trial_id": number, "passed": outcome == "P", "input": "Hi", "output": "Go", "assertions": [assertion]}

    items = [
        {
            "dataset_item_id": case,
            "passed": outcomes.count("P") >= threshold,
            "execution_policy": {"runs_per_item": len(outcomes), "pass_threshold": threshold},
            "runs": [run(*each) for each in enumerate(outcomes)],
        }
        for (case, outcomes), threshold in zip(trials.items(), thresholds, strict=True)
    ]
    return {"suite_passed": False, "items_total": len(items), "pass_rate": 0.5, "suite_name": "tone", "items": items}


def langfuse_item(experiment, case, correct, **more):
    return {
        "id": f"{experiment}-{case}",
        "traceId": f"trace-{experiment}-{case}",
        "startTime": "2026-01-02T03:04:05.000Z",
        "endTime": "2026-01-02T03:04:06.500Z",
        "level": "DEFAULT",
        "experimentId": experiment,
        "experimentName": experiment,
        "experimentItemId": case,
        "input": f"What is {case}?",
        "output": "yes",
        "scores": [
            {"id": experiment, "name": "correct", "dataType": "BOOLEAN", "value": correct, "comment": "Checked"},
            {"id": experiment, "name": "tone", "dataType": "CATEGORICAL", "value": 2, "stringValue": "warm"},
        ],
    } | more


def google_rows(name, times, unit="ns"):
    """A benchmark's repetitions, and its aggregates."""
    row = {"name": name, "run_name": name, "run_type": "iteration", "iterations": 100, "time_unit": unit}
    figures = {"mean": sum(times) / len(times), "median": times[0], "stddev": 0.5, "cv": 0.01}
    rows = [row | {"real_time": time, "cpu_time": time, "flops": 1 / time} for time in times]
    return rows + [
        row | {"name": f"{name}_{kind}", "run_type": "aggregate", "aggregate_name": kind, "real_time": n, "cpu_time": n}
        for kind, n in figures.items()
    ]


def google_report(rows):
    return {"context": {"num_cpus": 2, "host_name": "bench", "load_avg": [1, 1, 1]}, "benchmarks": rows}


def _figures(times):
    return {"mean": sum(times) / len(times), "median": sorted(times)[len(times) // 2], "stddev": 0.1, "min": min(times)}


def pytest_benchmark_report(timings):
    benchmarks = [
        {
            "name": name,
            "fullname": f"test_speed.py::{name}",
            "stats": _figures(times) | {"ops": len(times) / sum(times), "outliers": "4;4", "data": times},
        }
        for name, times in timings.items()
    ]
    return {"machine_info": {"node": "bench"}, "benchmarks": benchmarks, "version": "5.3.1"}


def hyperfine_result(command, times, **more):
    spent = {"user": 0.5, "system": 0.25, "times": times, "exit_codes": [0] * len(times)}
    return {"command": command} | _figures(times) | spent | more


def jmh_result(benchmark, scores, mode="avgt", unit="ns/op", **params):
    """`scores` are those of the iterations, which are spread over two forks."""
    score = sum(scores) / len(scores)
    figure = {"score": score, "scoreError": score / 100, "scoreUnit": unit, "rawData": [scores[:1], scores[1:]]}
    allocated = {"gc.alloc.rate.norm": {"score": 24.0, "scoreError": "NaN", "scoreUnit": "B/op"}}
    result = {"jmhVersion": "1.37", "benchmark": benchmark, "mode": mode, "threads": 1}
    return result | ({"params": params} if params else {}) | {"primaryMetric": figure, "secondaryMetrics": allocated}


def jmh_table(results, delimiter=",", decimal="."):
    def cell(value):
        text = f"{value:f}".replace(".", decimal) if isinstance(value, float) else str(value)
        return f'"{text}"' if delimiter in text else text

    params = sorted({name for result in results for name in result.get("params", ())})
    header = ["Benchmark", "Mode", "Threads", "Samples", "Score", f"Score Error (99{decimal}9%)", "Unit"]
    rows = [[f'"{name}"' for name in header + [f"Param: {name}" for name in params]]]
    for result in results:
        secondary = {f":{label}": figure for label, figure in result["secondaryMetrics"].items()}
        for label, figure in ({"": result["primaryMetric"]} | secondary).items():
            start = [f'"{result["benchmark"]}{label}"', f'"{result["mode"]}"', "1", "5"]
            figures = [cell(figure["score"]), cell(figure["scoreError"]), f'"{figure["scoreUnit"]}"']
            rows.append(start + figures + [cell(result.get("params", {}).get(name, "")) for name in params])
    return "".join(delimiter.join(row) + "\r\n" for row in rows)


def swe_bench_report(**ids):
    """Each outcome's instances, with a letter for an id."""
    outcomes = ("incomplete", "empty_patch", "resolved", "unresolved", "infra_failure", "error")
    lists = {outcome: sorted(ids.get(outcome, "")) for outcome in outcomes}
    every = set("".join(ids.values()))
    counts = {"total_instances": len(every), "submitted_instances": len(every) - len(lists["incomplete"])}
    counts |= {f"{outcome}_instances": len(lists[outcome]) for outcome in outcomes[1:]}
    return counts | {f"{outcome}_ids": each for outcome, each in lists.items()} | {"schema_version": 2}


def terminal_bench_run(*trials):
    """Each trial is its task, whether it was resolved, and its failure mode."""
    results = [
        {
            "id": f"{task}-{place}-{resolved}",
            "trial_name": f"{task}.{place}-of-{len(trials)}",
            "task_id": task,
            "instruction": f"Mend {task}.",
            "is_resolved": resolved,
            "failure_mode": mode,
            "parser_results": None if resolved is None else {"test_it": "passed" if resolved else "failed"},
            "total_input_tokens": 0 if mode == "agent_timeout" else 900,
            "agent_started_at": "2026-01-02T03:04:05+00:00",
            "agent_ended_at": "2026-01-02T03:05:05+00:00",
        }
        for place, (task, resolved, mode) in enumerate(trials)
    ]
    accuracy = sum(resolved is True for _, resolved, _ in trials) / len(trials)
    return {"id": "run", "results": results, "pass_at_k": {}, "accuracy": accuracy}
