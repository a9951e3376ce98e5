-- Usage is also counted by revision, person and model. What was counted before has all of those empty.
ALTER TABLE usage RENAME TO old_usage;

CREATE TABLE usage (
    day           TEXT NOT NULL,  -- as 2006-01-02, in the machine's time zone
    person        TEXT NOT NULL,  -- the sender's ID; empty for votes
    expert        TEXT NOT NULL,
    revision      TEXT NOT NULL,  -- at which the expert had that name
    agent         TEXT NOT NULL,
    model         TEXT NOT NULL,
    counted_by    TEXT NOT NULL,  -- a self.id, or empty if it was counted before there was one
    turns         INTEGER NOT NULL,
    tasks         INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,  -- a part of input_tokens
    output_tokens INTEGER NOT NULL,
    reported      INTEGER NOT NULL,  -- turns and Tasks that reported any tokens
    incomplete    INTEGER NOT NULL,  -- those that reported none, or only some
    up            INTEGER NOT NULL,
    down          INTEGER NOT NULL,
    writes        INTEGER NOT NULL,  -- grows with each change to the row
    PRIMARY KEY (day, person, expert, revision, agent, model, counted_by)
) STRICT;

INSERT INTO usage
    SELECT day, '', expert, '', '', '', counted_by,
        turns, tasks, input_tokens, 0, output_tokens, reported, incomplete, up, down, writes
    FROM old_usage;
DROP TABLE old_usage;

CREATE TABLE skill_loads (
    day        TEXT NOT NULL,
    skill      TEXT NOT NULL,
    expert     TEXT NOT NULL,
    revision   TEXT NOT NULL,
    counted_by TEXT NOT NULL,
    loads      INTEGER NOT NULL,  -- only ever grows
    PRIMARY KEY (day, skill, expert, revision, counted_by)
) STRICT;

-- The conversations that have been told that the owners can read them.
CREATE TABLE sharing_notices (
    conversation TEXT PRIMARY KEY,
    delivered_at INTEGER NOT NULL  -- Unix milliseconds, by the chat's clock
) STRICT;

-- What was asked in them afterwards. It outlives its Session.
CREATE TABLE activity (
    number      INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used twice
    turn        TEXT NOT NULL UNIQUE,
    answered_at INTEGER NOT NULL,                   -- Unix milliseconds
    vote        TEXT,                               -- the latest
    record      TEXT NOT NULL                       -- JSON
) STRICT;

CREATE INDEX activity_by_age ON activity (answered_at);
