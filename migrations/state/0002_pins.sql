-- A suite's pinned baseline. The path is kept so that a pin whose file is gone can still be explained.
CREATE TABLE pins (
    suite TEXT PRIMARY KEY,
    run TEXT NOT NULL,
    path TEXT NOT NULL
) STRICT;
