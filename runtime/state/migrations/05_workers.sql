CREATE TABLE workers (
    name   TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,       -- SHA-256 of its credential
    online INTEGER NOT NULL DEFAULT 0  -- means nothing once the hub has gone
) STRICT;

-- The workers that hold something of a Session.
CREATE TABLE worker_sessions (
    session TEXT NOT NULL,
    worker  TEXT NOT NULL,
    ended   INTEGER NOT NULL DEFAULT 0,  -- the worker has yet to forget it
    UNIQUE (session, worker)
) STRICT;

CREATE INDEX worker_sessions_ended ON worker_sessions (worker) WHERE ended;
