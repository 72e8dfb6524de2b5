-- Each content that a run's file has held. Its bytes are in the folder `versions`, beside this database.
CREATE TABLE versions (
    id TEXT PRIMARY KEY,
    path BLOB NOT NULL,  -- The whole path, so that it does not matter which folder above it is watched.
    record BLOB NOT NULL  -- The rest of model.versions.Version as JSON.
) STRICT;

-- Other ids that links may hold: of a later reading of the same content, or of the path that the file was moved from.
CREATE TABLE version_aliases (
    alias TEXT PRIMARY KEY,
    version TEXT NOT NULL REFERENCES versions
) STRICT;
CREATE INDEX aliases_by_version ON version_aliases (version);
