CREATE INDEX sessions_by_age ON sessions (used_at);

ALTER TABLE verdicts ADD COLUMN saved_at INTEGER NOT NULL DEFAULT 0;  -- Unix milliseconds
UPDATE verdicts SET saved_at = unixepoch() * 1000;
