-- Whether an owner chose the Session's expert, which lends it to the members who talk there.
ALTER TABLE sessions ADD COLUMN chosen INTEGER NOT NULL DEFAULT 0;
-- How the agent's conversation with members stands beside the one with owners.
ALTER TABLE sessions ADD COLUMN threads TEXT NOT NULL DEFAULT '{}';  -- JSON
