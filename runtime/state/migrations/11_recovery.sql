-- When each setting was last set or unset, so that a recovery can tell which side is newer.
CREATE TABLE setting_changes (
    expert     TEXT NOT NULL,
    key        TEXT NOT NULL,
    changed_at INTEGER NOT NULL,  -- Unix milliseconds; it grows with each change, whatever the clock does
    PRIMARY KEY (expert, key)
) STRICT;

-- One row, about this database. No backup copies it.
CREATE TABLE self (
    id      TEXT NOT NULL,
    undated INTEGER NOT NULL  -- it was in use before setting_changes
) STRICT;

INSERT INTO self VALUES (hex(randomblob(8)), EXISTS (SELECT 1 FROM sessions) OR EXISTS (SELECT 1 FROM settings));

-- Each database counts in rows of its own, so that a recovery neither drops nor doubles a count.
ALTER TABLE usage RENAME TO old_usage;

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
    counted_by    TEXT NOT NULL,     -- a self.id, or empty if it was counted before there was one
    writes        INTEGER NOT NULL,  -- grows with each change to the row
    PRIMARY KEY (day, expert, counted_by)
) STRICT;

INSERT INTO usage SELECT *, '', turns + tasks + up + down FROM old_usage;
DROP TABLE old_usage;

-- The workspaces that outlast their Session or run, because they hold files.
CREATE TABLE kept_workspaces (
    session TEXT PRIMARY KEY,
    kept_at INTEGER NOT NULL  -- Unix milliseconds
) STRICT;
