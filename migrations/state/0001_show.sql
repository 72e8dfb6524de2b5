-- What people gave us. Never rebuilt.

CREATE TABLE show_request (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    run TEXT NOT NULL,
    baseline TEXT,  -- NULL unless the request named one.
    requested_at TEXT NOT NULL
) STRICT;

-- The last write of each show file that was acted on, so that a restart does not replay it.
CREATE TABLE show_files (
    path BLOB PRIMARY KEY,
    version TEXT NOT NULL
) STRICT;
