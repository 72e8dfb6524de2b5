-- A comment or a human score on a case, or an analysis section of a matrix. An id is never used twice.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created TEXT NOT NULL,
    author TEXT,
    text TEXT,

    -- On a case. The path is kept so that a note whose run is gone can still be explained.
    run TEXT,
    path TEXT,
    key TEXT,
    key_fields TEXT,  -- A JSON array; empty where the key is a position.
    score REAL,
    metric TEXT,

    -- On a matrix.
    section TEXT,
    scope TEXT,  -- How the runs were chosen: a folder, a suite or a list.
    members TEXT,  -- A digest of the runs that this chose at the time.
    group_by TEXT,

    CHECK ((run IS NULL) != (section IS NULL))
) STRICT;

CREATE INDEX notes_by_case ON notes (run, key);
