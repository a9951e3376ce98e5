-- The result of each run of an expert's saved tests.
CREATE TABLE test_results (
    id       TEXT PRIMARY KEY,  -- the same in every home that recovers it
    expert   TEXT NOT NULL,     -- its name at the time
    ended_at INTEGER NOT NULL,  -- Unix milliseconds
    summary  TEXT NOT NULL,     -- JSON
    report   TEXT               -- JSON, with the answers; NULL once it is among the older ones
) STRICT;
