CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

CREATE TABLE sessions (
    id            TEXT PRIMARY KEY,
    conversation  TEXT NOT NULL,
    expert        TEXT NOT NULL,
    revision      TEXT NOT NULL,
    began_by      TEXT NOT NULL,
    agent_session TEXT NOT NULL,
    told_of       TEXT NOT NULL,
    used_at       INTEGER NOT NULL,           -- Unix milliseconds
    consent       TEXT NOT NULL DEFAULT '{}'  -- JSON
) STRICT;

CREATE INDEX sessions_by_conversation ON sessions (conversation, used_at);
