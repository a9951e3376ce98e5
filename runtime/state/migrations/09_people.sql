-- The latest questions and answers of each Session. They go with it.
CREATE TABLE exchanges (
    turn    TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    number  INTEGER NOT NULL,
    record  TEXT NOT NULL,  -- JSON
    UNIQUE (session, number)
) STRICT;

CREATE TRIGGER exchanges_go_with_session AFTER DELETE ON sessions BEGIN
    DELETE FROM exchanges WHERE session = old.id;
END;

-- Who has voted on the answers that are kept, so that nobody counts twice.
CREATE TABLE votes (
    turn  TEXT NOT NULL,
    voter TEXT NOT NULL,
    up    INTEGER NOT NULL,
    day   TEXT NOT NULL,  -- on which it was counted
    PRIMARY KEY (turn, voter)
) STRICT;

CREATE TRIGGER votes_go_with_exchange AFTER DELETE ON exchanges BEGIN
    DELETE FROM votes WHERE turn = old.turn;
END;

CREATE TABLE usage (
    day           TEXT NOT NULL,  -- as 2006-01-02, in the machine's time zone
    expert        TEXT NOT NULL,
    turns         INTEGER NOT NULL,
    tasks         INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    reported      INTEGER NOT NULL,  -- turns and Tasks that reported any tokens
    incomplete    INTEGER NOT NULL,  -- those that reported none, or only some
    up            INTEGER NOT NULL,
    down          INTEGER NOT NULL,
    PRIMARY KEY (day, expert)
) STRICT;

CREATE TABLE suggestions (
    number         INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,        -- the same in every home that recovers it
    sender         TEXT NOT NULL,
    conversation   TEXT NOT NULL,
    record         TEXT NOT NULL,               -- JSON: the rest of what never changes
    status         TEXT NOT NULL DEFAULT 'open',
    reason         TEXT NOT NULL DEFAULT '',
    decided_at     INTEGER NOT NULL DEFAULT 0,  -- Unix milliseconds
    owners_told_at INTEGER NOT NULL DEFAULT 0,  -- Unix milliseconds; -1 if they need not be told
    sender_told    INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX suggestions_open ON suggestions (sender) WHERE status = 'open';
CREATE INDEX suggestions_to_tell ON suggestions (decided_at) WHERE NOT sender_told;
CREATE INDEX suggestions_by_notice ON suggestions (owners_told_at);
