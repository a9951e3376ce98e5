CREATE TABLE inbox (
    bot         TEXT NOT NULL,
    id          TEXT NOT NULL,
    stage       TEXT NOT NULL CHECK (stage IN ('waiting', 'begun', 'done')),
    body        BLOB,              -- the event as it came, until it is done
    received_at INTEGER NOT NULL,  -- Unix milliseconds
    PRIMARY KEY (bot, id)
) STRICT;

CREATE TABLE anchors (
    bot     TEXT NOT NULL,
    id      TEXT NOT NULL,
    root    TEXT NOT NULL,
    preview TEXT NOT NULL,
    sent_at INTEGER NOT NULL,  -- Unix milliseconds, by the chat's clock
    PRIMARY KEY (bot, id)
) STRICT;
