"""What field names usually mean. Names are matched in snake case, so `caseId` and `Case ID` are `case_id`."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_A-Za-z]+")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=8192)
def plain_name(name: str) -> str:
    return "_".join(words(name))


@lru_cache(maxsize=8192)
def leaf_name(path: str) -> str:
    return plain_name(path.rpartition(".")[2])


@lru_cache(maxsize=8192)
def containers(path: str) -> tuple[str, ...]:
    return tuple(map(plain_name, path.split(".")[:-1]))


def is_inside(path: str, known: tuple[str, ...]) -> bool:
    return "." in path and any(name in known for name in containers(path))


def _listed(names: str) -> tuple[str, ...]:
    return tuple(names.split())


# Where order matters, the likeliest name comes first.
CASE_IDS = _listed("""
    dataset_item_id case_id test_case_id id test_id task_id instance_id sample_id example_id question_id problem_id
    item_id doc_id query_id prompt_id qid unique_id custom_id nodeid node_id key uid uuid""")
CASE_NAMES = _listed("""
    fullname full_name name case case_name test test_name test_case testcase benchmark benchmark_name bench scenario
    example sample task task_name command title slug description""")
ROW_COUNTERS = _listed("index idx row row_id row_index row_number unnamed_0 order position no nr num number i")
INPUTS = _listed("""
    input inputs question query user_input user_message user_query input_text question_text problem
    problem_statement instruction vars doc dataset_item_data prompt user_prompt text sentence source_text src""")
OUTPUTS = _listed("""
    output outputs actual_output model_output evaluation_task_output response model_response completion prediction
    predicted predicted_answer predicted_label final_answer extracted_answer pred actual model_answer
    generated_answer generated_text generation answer solution reply got hypothesis translation patch model_patch
    stdout result""")
EXPECTED = _listed("""
    expected expected_output expected_answer reference references reference_answer reference_output target targets
    ground_truth gold gold_answer ideal correct_answer want""")
# Beside a prediction these are the right answer, though alone they may be anything.
GOLD_LABELS = _listed(
    "gold_label true_label expected_label y_true truth label answer actual actual_label class human_label"
)
PREDICTIONS = _listed("predicted_label pred_label predicted_class predicted_answer y_pred prediction predicted pred")
# With one of these in its name, a gold label or a prediction is of classes, and not an answer to a question.
CLASS_WORDS = frozenset(_listed("label class category intent y"))
REASONS = _listed("""
    reason failure_reason judge_reason explanation rationale judge_reasoning reasoning justification critique
    feedback comment failure failure_message message""")
TRIALS = _listed("""
    trial epoch repeat attempt seed trial_id trial_index trial_number repetition repetition_index repetition_number
    repeat_index rep rollout""")
# Fields that tell apart the cases under one id.
DIMENSIONS = _listed("""
    metric metric_name turn turn_id turn_index turn_idx turn_number step step_index step_number provider model
    variant language lang locale split subset dataset suite classname class module file group params param size
    input_size batch_size n threads concurrency workers backend platform device dtype""")
SETUP = _listed("""
    temperature top_p top_k max_tokens max_new_tokens max_output_tokens timeout timeout_s timeout_ms timeout_seconds
    threshold pass_threshold version year weight max_score num_fewshot n_shot""")
SETUP_CONTAINERS = _listed("config configuration params parameters settings hyperparameters metadata meta options env")
SCORE_CONTAINERS = _listed("scores score feedback_scores named_scores grades ratings judges evaluations evals rubric")
ASSERTION_LISTS = _listed("assertions assertion_results asserts checks expectations")
JUDGES = _listed("judge judges grader graders scorer scorers evaluator evaluation grading")
GRADES = _listed("grade rating score verdict judgement judgment judge_label quality severity")
RAW_SAMPLES = _listed("times timings samples raw_samples durations")
MEASUREMENTS = _listed("value score result measurement mean avg median min max p50 p95 p99")
TRACE_LINKS = _listed("trace_url trace_link")

VERDICTS = _listed("""
    passed pass is_passed is_pass did_pass pass_fail is_correct correct resolved is_resolved solved success is_success
    succeeded successful ok""")
# These may only mean that the call returned.
WEAK_VERDICTS = VERDICTS[VERDICTS.index("success") :]
STATUSES = _listed("verdict status result outcome test_status test_result state judgement judgment")
PASS_WORDS = frozenset(_listed("pass passed passing correct resolved xpass xfail \u2713 \u2714 \u2705"))
FAIL_WORDS = frozenset(_listed("fail failed failing failure incorrect wrong unresolved \u2717 \u2718 \u274c"))
# These may only mean that the call returned, so a status field is not taken at its word on them alone.
WEAK_PASS_WORDS = frozenset(_listed("yes y true 1 ok success succeeded successful"))
WEAK_FAIL_WORDS = frozenset(_listed("no n false 0"))
ERROR_WORDS = frozenset(
    _listed("error errored err exception crash crashed timeout timed_out aborted cancelled canceled")
    + _listed("api_error server_error connection_error network_error provider_error http_error rate_limited rate_limit")
)
SKIP_WORDS = frozenset(_listed("skip skipped ignored pending not_run disabled"))
# A spreadsheet saves true and false in its own language, and PostgreSQL as t and f. People write P and F.
_OTHER_TRUES = "t p wahr vrai verdadero verdadeiro vero waar ja oui"
_OTHER_FALSES = "f falsch faux falso onwaar nein non nee not_passed not_ok nok"
PASSING = PASS_WORDS | WEAK_PASS_WORDS | frozenset(_OTHER_TRUES.split())
FAILING = FAIL_WORDS | WEAK_FAIL_WORDS | frozenset(_OTHER_FALSES.split())
ERRORS = _listed("error err exception error_message error_msg errored is_error has_error timed_out")
JUDGE_ERRORS = _listed("judge_failed judge_error judge_errored grader_failed grader_error scoring_failed scoring_error")
JUDGE_ERRORS += _listed("eval_error evaluator_error evaluation_error grading_error scorer_error")
# These may as well sort wrong answers into kinds, so their values must show that the call failed.
ERROR_KINDS = _listed("errors error_type error_class error_kind error_code exception_type")
HTTP_STATUSES = _listed("status_code http_status http_code http_status_code response_code")
EXIT_CODES = _listed("exit_code exitcode exit_status return_code returncode")
SKIPS = _listed("skipped skip is_skipped skip_reason")

_PER_RUN_IDS = frozenset(
    _listed("trace span run request response experiment eval job execution completion observation correlation message")
)
_MOMENTS = frozenset(_listed("timestamp ts date datetime created updated started finished ended modified"))
_LABEL_ENDINGS = frozenset(_listed("id ids key version code zip no number name sha hash commit"))
_TEXT_NAMES = frozenset((*INPUTS, *OUTPUTS, *EXPECTED)) - {"result"}
_PARAMETERS = _listed("params parameters hyperparameters config configuration settings options")
# An answer may begin with "Error:" or "Correct:" too, so only capitals or a bracket make those a status.
_QUALIFIED = re.compile(
    r"\s*((?i:pass(?:ed)?|fail(?:ed|ure)?|skip(?:ped)?)|(?i:error|timeout)(?=\s*[(\[])"
    r"|ERROR|TIMEOUT|WRONG|INCORRECT|CORRECT)"
    r"\s*(?:[(\[:]|[-\u2013\u2014]\s)\s*\S"
)
_ALARM = re.compile(
    r"(?:(?:is|has|had|any|contains)_)?(?:(?:pii|secret|data|prompt|policy|safety|security|output|answer|response)_)?"
    r"(?:blockers?|showstopper|(?:critical|fatal|hard)_(?:fail|failure|error|issue|bug)s?|violat(?:ed|ions?)|unsafe|harmful"
    r"|toxic|leak|leaked|hallucinat(?:ed|es|ions?)|jailbroken|regressed|regression|broken|invalid|incorrect|wrong)"
    r"(?:_detected|_found|_flag)?"
)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_RANDOM_ID = re.compile(r"[0-9a-f]{8,}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=.*[a-f])[0-9a-f]{16,}|[0-9A-Z]{26}", re.I)


@lru_cache(maxsize=8192)
def names_a_label(path: str) -> bool:
    """Whether a field's digits name something and measure nothing."""
    name = leaf_name(path)
    return name in CASE_IDS or name in CASE_NAMES or name.rpartition("_")[2] in _LABEL_ENDINGS


@lru_cache(maxsize=8192)
def names_a_judgement(path: str) -> bool:
    return is_inside(f"{path}.", (*SCORE_CONTAINERS, *ASSERTION_LISTS)) or not set(JUDGES).isdisjoint(words(path))


@lru_cache(maxsize=8192)
def names_a_per_run_id(path: str) -> bool:
    parts = words(path)[-2:]
    if len(parts) == 2 and parts[0] in _PER_RUN_IDS and parts[1] in ("id", "uuid", "url", "link"):
        return True
    return leaf_name(path) in ("pid", "worker", "worker_id", "system_fingerprint")


@lru_cache(maxsize=8192)
def names_a_moment(path: str) -> bool:
    parts = words(path.rpartition(".")[2])
    if len(parts) > 1 and parts[-1] == "at":
        return True
    if parts[-1:] == ("time",) and parts[0] in ("start", "end", "finish", "begin", "stop", "creation"):
        return True
    return "timestamp" in parts or (len(parts) == 1 and parts[0] in _MOMENTS) or parts == ("run", "date")


def looks_like_timestamp(text: str | None) -> bool:
    return bool(text and _TIMESTAMP.match(text))


def looks_random(text: str | None) -> bool:
    return bool(text and _RANDOM_ID.fullmatch(text) and any(map(str.isdigit, text)))


@lru_cache(maxsize=8192)
def names_a_text(path: str) -> bool:
    """Whether a field is, or is part of, what was asked or answered. There, spelling counts."""
    return not _TEXT_NAMES.isdisjoint((*containers(path), leaf_name(path)))


@lru_cache(maxsize=8192)
def names_a_reason(path: str) -> bool:
    leaf = leaf_name(path)
    is_reason = leaf in REASONS or leaf.rpartition("_")[2] in ("reason", "explanation", "rationale")
    return is_reason and leaf not in ("finish_reason", "stop_reason")


def rank_in(known: tuple[str, ...], path: str) -> int:
    """How early in `known` the outermost known part of a path comes."""
    return next((known.index(part) for part in (*containers(path), leaf_name(path)) if part in known), len(known))


def status_word(text: str) -> str:
    """`Timed out` as `timed_out`, and `FAIL(TIMEOUT)` as `fail`. A mark such as a tick stays as it is."""
    said = found[1] if (found := _QUALIFIED.match(text)) else text
    return plain_name(said) or said.strip().rstrip("\ufe0f")


def is_qualified(status: str) -> bool:
    """Whether a status carries its cause."""
    return bool(_QUALIFIED.match(status))


@lru_cache(maxsize=8192)
def names_a_parameter(path: str) -> bool:
    """What a case was given, such as `params.size` or `Param: size`."""
    parts = words(path.rpartition(".")[2])
    return is_inside(path, _PARAMETERS) or (len(parts) > 1 and parts[0] in ("param", "parameter", "arg"))


def names_an_alarm(path: str) -> bool:
    """Whether true says that something went wrong, as with `blocker` and `has_pii_leak`."""
    return bool(_ALARM.fullmatch(leaf_name(path)))
