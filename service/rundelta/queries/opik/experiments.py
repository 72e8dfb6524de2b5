"""Suites as datasets, and runs as experiments."""

from collections import Counter
from collections.abc import Iterable

from rundelta.model.problems import bad_parameter
from rundelta.model.runs import Run
from rundelta.queries.context import Context
from rundelta.queries.opik.parameters import LARGEST_PAGE, ExperimentsQuery, OpikExperimentSearch
from rundelta.queries.runs.descriptions import modified, run_figures
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.listing import find_suite
from rundelta.replies.opik import OpikDataset, OpikExperiment, OpikExperimentPage, OpikMeanScore


def _dataset_names(context: Context) -> dict[str, str]:
    """By suite id. The SDK finds a run's items through its dataset's name, so no two may be the same."""
    names = {run.suite_id: run.suite_name for run in context.service.index.newest_first()}
    uses = Counter(names.values())
    return {suite: name if uses[name] == 1 else _with_id(name, suite) for suite, name in names.items()}


def _with_id(name: str, suite_id: str) -> str:
    return f"{name} ({suite_id})"


def find_dataset(context: Context, name: str) -> list[Run]:
    """The suite's runs, newest first. A suite that is already known does not wait for other suites' files."""
    suites = ((suite, runs[0].suite_name, runs) for suite, runs in context.service.index.records.suites().items())
    found = [runs for suite, own_name, runs in suites if name in (suite, own_name, _with_id(own_name, suite))]
    return found[0] if len(found) == 1 and any(run.revision for run in found[0]) else find_suite(context, name)


def get_dataset(context: Context, name: str) -> OpikDataset:
    runs = find_dataset(context, name)
    return OpikDataset(runs[0].suite_id, _dataset_names(context).get(runs[0].suite_id, name), len(runs))


def get_experiment(context: Context, name: str) -> OpikExperiment:
    return _experiments(context, [find_run(context, name)])[0]


def list_experiments(context: Context, query: ExperimentsQuery) -> OpikExperimentPage:
    """Page runs as Opik experiments."""
    context.service.await_all(context.deadline)
    every = find_dataset(context, query.dataset_id) if query.dataset_id else context.service.index.newest_first()
    runs = _named_like(every, query.name or "")
    content = _experiments(context, runs[(query.page - 1) * query.size : query.page * query.size])
    return OpikExperimentPage(content, query.page, len(content), len(runs))


def search_experiments(context: Context, search: OpikExperimentSearch) -> list[OpikExperiment]:
    """Newest first. Fewer than `limit` means that there are no more."""
    limit = LARGEST_PAGE if search.limit is None else search.limit
    if not 1 <= limit <= LARGEST_PAGE:
        raise bad_parameter(f"limit is {limit}.", f"Give a number from 1 to {LARGEST_PAGE}.")
    index = context.service.index
    context.service.rescan()
    context.service.await_indexed(_named_like(index.newest_first(), search.name), context.deadline)
    runs = _named_like(index.newest_first(), search.name)
    if search.last_retrieved_id:
        last = find_run(context, search.last_retrieved_id, has_scanned=True)
        runs = [run for run in runs if run.order < last.order]
    return _experiments(context, runs[:limit])


def _named_like(runs: Iterable[Run], part: str) -> list[Run]:
    return [run for run in runs if part.casefold() in run.name.casefold()]


def _experiments(context: Context, runs: list[Run]) -> list[OpikExperiment]:
    names = _dataset_names(context)
    with context.service.index.snapshot() as snapshot:
        found = [run_figures(context, snapshot, run, with_means=True) for run in runs]
    return [
        OpikExperiment(
            id=run.id,
            name=run.name,
            dataset_id=run.suite_id,
            dataset_name=names.get(run.suite_id, run.suite_name),
            created_at=modified(run),
            status="completed" if run.state == "ready" else "unknown" if run.state == "failed" else "running",
            trace_count=run.items,
            pass_rate=own.pass_rate,
            feedback_scores=[OpikMeanScore(name, mean) for name, mean in (own.means or {}).items() if mean is not None],
            metadata=own.constants | run.stated,
        )
        for run, own in zip(runs, found, strict=True)
    ]
