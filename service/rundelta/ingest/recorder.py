"""Commits what a worker sends about one file. The read position is in the blocks, so it commits with them."""

from msgspec.structs import replace

from rundelta.ingest.catalog import Catalog
from rundelta.ingest.messages import Began, Ended, Job, Read
from rundelta.model.runs import BlockHeader, Revision, Run
from rundelta.store.packing import Block, pack_locators, unpack_locators


class Abandoned(Exception):
    """The file was deleted while it was being read."""


class Recorder:
    def __init__(self, catalog: Catalog, job: Job) -> None:
        self._catalog = catalog
        self._job = job
        self._served = job.run.revision.id if job.run.revision else None
        self._began = Began(job.run.stamp, None)
        self._revision: Revision | None = None
        self._headers: list[BlockHeader] = []
        self._held: list[Block] = []

    def begin(self, began: Began) -> None:
        self._began = began
        previous = self._job.previous
        if began.kept_blocks is not None and previous:
            self._headers = self._job.headers[: began.kept_blocks]
            self._revision = replace(previous, source=began.source, verified=began.verified)
        else:
            self._start_revision(previous.lineage if previous and began.extends_previous else None)

    def add(self, read: Read) -> None:
        revision = self._take(read)
        replaces_items = revision.id != self._served and self._job.run.items > 0
        if revision.id == self._served and revision.items < self._job.run.items:
            return  # Blocks that are being merged go in together, so that no item is missing for a moment.
        with self._catalog.lock:
            run = replace(self._current_run(), up_to_date=False, progress=round(min(read.progress, 0.999), 3))
            # A rewrite stays out of sight until it is whole.
            self._commit(run if replaces_items else replace(run, revision=replace(revision, ending=None)))

    def end(self, ended: Ended) -> None:
        if self._fails_as_before(ended):
            self.end_unchanged()
            return
        if ended.last:
            self._take(ended.last)
        if self._revision is None or (ended.ending in ("failed", "ignored") and self._headers):
            self.discard()
            self._start_revision(None)
        assert self._revision
        unread = sum(header.problem_count for header in self._headers)
        found = [*ended.problems, *(problem for header in self._headers for problem in header.problems)]
        kept = sorted(found[: self._job.limits.max_problems], key=lambda problem: problem.line or float("inf"))
        items = sum(header.items for header in self._headers)
        self._revision = replace(
            self._revision,
            items=items,
            format=ended.format,
            ending="failed" if unread and not items else ended.ending,
            metadata=ended.metadata,
            hints=ended.hints,
            problems=tuple(replace(problem, file=self._job.run.path) for problem in kept),
            problem_count=unread + len(ended.problems),
            unread=unread,
            checksum=ended.checksum,
            verified=self._began.verified and not ended.may_pass,
            edition=self._revision.edition + 1,
        )
        with self._catalog.lock:
            run = self._settled(replace(self._current_run(), revision=self._revision))
            previous = self._job.previous
            if not self._began.extends_previous:
                self._catalog.note_rewrite(run)
            elif previous and previous.ending and items > previous.items:
                self._catalog.note_append(run)
            self._commit(run)

    def end_unchanged(self) -> None:
        assert self._job.previous and self._job.previous.source
        self._began = Began(self._job.previous.source, None)
        with self._catalog.lock:
            run = self._current_run()
            if (settled := self._settled(run)) != run:
                self._catalog.save([settled])

    def _fails_as_before(self, ended: Ended) -> bool:
        """Trying an unreadable file again in vain is no news."""
        previous = self._job.previous
        if not (ended.may_pass and previous and previous.ending == "failed" and previous.source == self._job.run.stamp):
            return False
        return [each.detail for each in previous.problems] == [each.detail for each in ended.problems]

    def discard(self) -> None:
        """Give up a revision that was never served."""
        if self._revision and self._revision.id != self._served:
            self._catalog.index.retire(self._revision.id)

    def _start_revision(self, lineage: int | None) -> None:
        number = self._catalog.index.new_revision()
        run = self._job.run
        self._revision = Revision(number, lineage or number, run.format, source=self._began.source, recipe=run.recipe)
        self._headers, self._held = [], []

    def _take(self, read: Read) -> Revision:
        assert self._revision
        block = _placed(read.block, self._headers)
        header = block.header
        self._headers.append(header)
        self._held.append(block)
        self._revision = replace(
            self._revision,
            items=header.first + header.items,
            format=read.format,
            from_table=read.from_table,
            hints=read.hints,
            edition=self._revision.edition + 1,
        )
        return self._revision

    def _current_run(self) -> Run:
        run = self._catalog.index.get(self._job.run.id)
        if run is None or (run.revision.id if run.revision else None) != self._served:
            raise Abandoned
        return run

    def _settled(self, run: Run) -> Run:
        """Up to date, unless a later change was seen while we read."""
        if run.stamp in (self._job.run.stamp, self._began.source) and run.recipe == self._job.run.recipe:
            return replace(run, stamp=run.stamp if run.version else self._began.source, up_to_date=True, progress=1.0)
        return run

    def _commit(self, run: Run) -> None:
        assert self._revision
        kept = self._headers[: len(self._headers) - len(self._held)]
        self._catalog.save_blocks(run, self._revision.id, kept, self._held)
        self._held = []
        self._served = run.revision.id if run.revision else None


def _placed(block: Block, before: list[BlockHeader]) -> Block:
    """A leg cannot know how many blocks and items come before it."""
    first = before[-1].first + before[-1].items if before else 0
    header = replace(block.header, number=len(before), first=first)
    if not (shift := first - block.header.first):
        return replace(block, header=header)
    locators = unpack_locators(block.locators).T.tolist() if block.locators else []
    return replace(
        block,
        header=header,
        frames=[(position + shift, frame) for position, frame in block.frames],
        locators=pack_locators([(row + shift, offset, length, digest) for row, offset, length, digest in locators]),
    )
