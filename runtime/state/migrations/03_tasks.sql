CREATE TABLE tasks (
    id         TEXT PRIMARY KEY,
    record     TEXT NOT NULL,    -- JSON
    updated_at INTEGER NOT NULL  -- Unix milliseconds
) STRICT;

CREATE INDEX tasks_by_age ON tasks (updated_at);

-- The last verdict on each change that was compared.
CREATE TABLE verdicts (
    target  TEXT NOT NULL,
    base    TEXT NOT NULL,
    tree    TEXT NOT NULL,
    verdict TEXT NOT NULL,
    PRIMARY KEY (target, base, tree)
) STRICT;
