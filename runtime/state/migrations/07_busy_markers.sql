CREATE TABLE busy_markers (
    bot      TEXT NOT NULL,
    message  TEXT NOT NULL,
    reaction TEXT NOT NULL,
    PRIMARY KEY (bot, message, reaction)
) STRICT;
