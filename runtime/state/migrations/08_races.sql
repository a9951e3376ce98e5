CREATE TABLE races (
    target   TEXT NOT NULL,
    base     TEXT NOT NULL,
    tree     TEXT NOT NULL,
    result   TEXT NOT NULL,     -- JSON
    saved_at INTEGER NOT NULL,  -- Unix milliseconds
    PRIMARY KEY (target, base, tree)
) STRICT;
