"""One file that is written again and again, under a service that keeps versions."""

import json
import time
from contextlib import ExitStack

from rundelta.queries.compare.summary import compare_with_baseline
from rundelta.queries.notes import CaseNoteBody, NotesQuery, add_case_note, list_notes
from rundelta.queries.parameters import CompareQuery, PageQuery, RunItemsQuery
from rundelta.queries.runs.listing import get_run, list_items
from rundelta.queries.runs.versions import list_versions
from support.daemon import PATIENCE
from support.files import verdicts, write_run
from support.inline import ask, in_process

FILE = "results.jsonl"


def spelled(items):
    """The reverse of `verdicts`."""
    return "".join("P" if item["passed"] in (True, "True") else "F" for item in items)


class Bench(ExitStack):
    def __init__(self, scratch):
        super().__init__()
        self.folder, self.state = scratch / "runs", scratch / "state"
        self.start()

    def start(self, folder=None, **settings):
        self.close()
        self.service = self.enter_context(
            in_process(folder or self.folder, self.state, keeps_versions=True, **settings)
        )
        self.look()

    def rebuild(self):
        self.close()
        for file in self.state.glob("index.db*"):
            file.unlink()
        self.start()

    def look(self):
        self.service.await_all(time.monotonic() + PATIENCE)
        self.service.await_versions([run.whole_path for run in self.service.index.files()])

    def write(self, *contents, name=FILE):
        """Each is seen before the next. A text of P and F stands for its verdicts."""
        for content in contents:
            is_short = isinstance(content, str) and content and not content.strip("PF")
            write_run(self.folder / name, verdicts(content) if is_short else content)
            self.look()

    def view(self, **entries):
        self.write(json.dumps(entries), name="results.view.json")

    def ask(self, query, *arguments):
        return ask(self.service, query, *arguments)

    def run(self, name=FILE):
        return self.ask(get_run, name)

    def holds(self, name):
        return spelled(self.ask(list_items, name, RunItemsQuery()).items)

    def versions(self, name=FILE):
        return self.ask(list_versions, name, PageQuery()).versions

    def history(self, name=FILE):
        """What each version holds, by its number."""
        return {version.version: self.holds(version.id) for version in self.versions(name)}

    def compare(self, name=FILE):
        return self.ask(compare_with_baseline, name, CompareQuery())

    def note(self, name, text):
        return self.ask(add_case_note, CaseNoteBody(run=name, key="c0", text=text))

    def notes(self, name):
        return [note.text for note in self.ask(list_notes, NotesQuery(run=name)).notes]

    def copies(self):
        return sorted(self.state.glob("versions/*.zst"))
