-- Everything here can be rebuilt from the run files.

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    revision INTEGER,  -- The one that is served.
    record BLOB NOT NULL  -- model.runs.Run as JSON.
) STRICT;

-- AUTOINCREMENT, because cursors and caches hold these ids and must never meet one again.
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    retired INTEGER NOT NULL DEFAULT 0  -- Its blocks are waiting to be deleted.
) STRICT;
CREATE INDEX retired_revisions ON revisions (id) WHERE retired;

CREATE TABLE blocks (
    revision INTEGER NOT NULL,
    number INTEGER NOT NULL,
    header BLOB NOT NULL,  -- model.runs.BlockHeader as JSON.
    locators BLOB,  -- Where each item lies in the file. NULL if the items are in `frames`.
    PRIMARY KEY (revision, number)
) STRICT;

CREATE TABLE columns (
    revision INTEGER NOT NULL,
    block INTEGER NOT NULL,
    field TEXT NOT NULL,
    cells BLOB NOT NULL,
    labels BLOB,  -- The distinct short texts.
    PRIMARY KEY (revision, block, field)
) STRICT;

CREATE TABLE frames (
    revision INTEGER NOT NULL,
    first INTEGER NOT NULL,  -- The position of its first item.
    items BLOB NOT NULL,  -- NDJSON as one zstd frame.
    PRIMARY KEY (revision, first)
) STRICT;

-- Figures that a listing shows, so that it need not load any column.
CREATE TABLE outlines (
    run TEXT PRIMARY KEY,
    basis TEXT NOT NULL,  -- The revision and settings they were worked out from.
    outline BLOB NOT NULL
) STRICT;
