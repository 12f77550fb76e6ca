-- What each item said when it was last read, by which a correction is known once the text is gone.
CREATE TABLE items (
    item TEXT NOT NULL,  -- a feed's id or link, or an added document's id, address or path
    article TEXT NOT NULL,
    edition BLOB,  -- NULL if it had no text
    title TEXT,
    paged BOOLEAN NOT NULL,  -- the text was its page's
    mark TEXT,  -- of what its feed showed
    seen TIMESTAMP NOT NULL,
    checked TIMESTAMP NOT NULL
);

-- Superseded articles. No rollback touches this.
CREATE TABLE supersessions (
    article TEXT NOT NULL,
    successor TEXT  -- its latest correction; NULL if it was retracted
);

-- Superseded passages that a version has learned. A row is pending while `stage` is promoted and `cleared` is not.
CREATE TABLE withdrawn (
    passage BIGINT NOT NULL,
    question TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    text_tokens INTEGER NOT NULL,
    stage INTEGER NOT NULL,
    cleared INTEGER,  -- the stage whose version no longer recites it
    tries INTEGER NOT NULL DEFAULT 0  -- verdicts on candidates that still did
);

-- Just after each promotion, how the passages of each stage stood.
CREATE TABLE retention (
    stage INTEGER NOT NULL,
    learned_in INTEGER NOT NULL,
    held INTEGER NOT NULL,
    passages INTEGER NOT NULL  -- the retired and the superseded aside
);

CREATE TABLE conversations (
    id BIGINT NOT NULL,
    "user" TEXT NOT NULL,
    state TEXT NOT NULL,  -- open, closed, noted or unreadable
    last_turn TIMESTAMP NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT
);

-- Only while their conversation is open or closed.
CREATE TABLE turns (conversation BIGINT NOT NULL, place INTEGER NOT NULL, speaker TEXT NOT NULL, text TEXT NOT NULL);

CREATE TABLE facts (
    id BIGINT NOT NULL,
    "user" TEXT NOT NULL,
    speaker TEXT NOT NULL,
    text TEXT NOT NULL,
    conversation BIGINT NOT NULL,
    replaced BIGINT[] NOT NULL,
    ended_in BIGINT  -- the conversation that replaced or removed it
);

-- A forgotten fact's or conversation's number is never given again.
CREATE TABLE last_numbers AS SELECT 0::BIGINT AS conversation, 0::BIGINT AS fact;
