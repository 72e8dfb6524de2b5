DROP TABLE outlines;

-- A run's own figures, so that a listing need not load any column.
CREATE TABLE figures (
    run TEXT PRIMARY KEY,
    basis TEXT NOT NULL,  -- The revision and settings they were worked out from.
    figures BLOB NOT NULL
) STRICT;
