CREATE TABLE settings (
    expert TEXT NOT NULL,
    key    TEXT NOT NULL,
    value  TEXT NOT NULL, -- a JSON scalar
    PRIMARY KEY (expert, key)
) STRICT;
