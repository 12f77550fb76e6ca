-- Times are UTC. There are no foreign keys: DuckDB's get in the way of updates. `siud check` tests the links.

CREATE TABLE feeds (
    id INTEGER NOT NULL,
    url TEXT NOT NULL,
    pages BOOLEAN NOT NULL,
    polled TIMESTAMP,
    error TEXT,
    held_until TIMESTAMP,
    failures INTEGER NOT NULL DEFAULT 0,  -- polls in a row
    failing_since TIMESTAMP,
    address TEXT,  -- this and the rest: its bookmark
    read TIMESTAMP,
    etag TEXT,
    modified TEXT
);

-- Sites that have asked for a pause in the requests for their pages.
CREATE TABLE holds (site TEXT NOT NULL, until TIMESTAMP NOT NULL);

CREATE TABLE articles (
    id TEXT NOT NULL,
    number BIGINT NOT NULL,  -- the order of arrival
    feed INTEGER,
    url TEXT,
    title TEXT,
    published TIMESTAMP,
    state TEXT NOT NULL,
    reason TEXT,
    changed TIMESTAMP NOT NULL,  -- when it entered this state
    fingerprint TEXT,  -- outlives the text, so that the article is never stored again
    sketch BLOB,  -- outlives it too, so that a retelling is known
    text TEXT
);

-- The names under which feeds have shown an article.
CREATE TABLE entries (
    key TEXT NOT NULL,
    article TEXT NOT NULL,
    retry BOOLEAN NOT NULL
);

CREATE TABLE passages (
    id BIGINT NOT NULL,
    article TEXT NOT NULL,
    state TEXT NOT NULL,  -- queued, learned, failed, retired, dropped, or a repeat of another article's passage
    urgency TIMESTAMP,  -- the latest is learned first; NULL, for what a user asked for, before all
    body_fingerprint TEXT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,  -- verdicts that it has been through; a promotion takes it back to 1
    misses INTEGER NOT NULL DEFAULT 0,  -- those in which a sound candidate did not learn it
    text TEXT
);

-- A repeat fares as the passage that it repeats.
CREATE VIEW passage_states AS
SELECT own.article, CASE
    WHEN bool_or(other.state = 'learned') THEN 'learned'
    WHEN bool_or(other.state = 'queued') THEN 'queued'
    WHEN bool_or(other.state = 'retired') THEN 'retired'
    WHEN bool_or(other.state = 'failed') THEN 'failed'
    ELSE 'dropped' END AS state
FROM passages AS own JOIN passages AS other
    ON own.body_fingerprint = other.body_fingerprint AND other.state != 'repeat'
GROUP BY own.id, own.article;

CREATE TABLE buffer (
    passage BIGINT NOT NULL,
    question TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    text_tokens INTEGER NOT NULL,
    question_tokens INTEGER NOT NULL,
    example_tokens INTEGER NOT NULL,
    stage INTEGER NOT NULL,
    health TEXT NOT NULL,  -- held, slipped, lost or retired
    seen_in TEXT NOT NULL,  -- the last version known to regenerate it
    checked INTEGER NOT NULL,  -- how many stages had been promoted after its last check
    streak INTEGER NOT NULL,  -- how many checks in a row it has passed well
    "interval" INTEGER NOT NULL  -- the promotions from that check to the next
);

CREATE TABLE probes (
    passage BIGINT NOT NULL,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    when_new DOUBLE NOT NULL
);

-- The buffer and the probes just after each version's promotion, while that version is on disk.
CREATE TABLE snapshots (version TEXT NOT NULL);
CREATE TABLE buffer_at AS SELECT '' AS version, * FROM buffer;
CREATE TABLE probes_at AS SELECT '' AS version, * FROM probes;

CREATE TABLE stages (
    id INTEGER NOT NULL,
    state TEXT NOT NULL,
    started TIMESTAMP NOT NULL,
    finished TIMESTAMP,
    passages INTEGER NOT NULL,
    version TEXT,
    base TEXT,
    revision TEXT,
    verdict TEXT,  -- JSON
    error TEXT,
    effort TEXT NOT NULL,  -- JSON
    cost TEXT,  -- JSON
    retired INTEGER NOT NULL DEFAULT 0,
    parent TEXT,
    override TEXT,
    samples TEXT,  -- JSON
    pending TEXT  -- JSON: what its promotion will change, while that is under way or can still be forced
);

-- Rollbacks, rebases and restorations.
CREATE TABLE moves (
    id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    "at" TIMESTAMP NOT NULL,
    origin TEXT,
    link TEXT,
    base TEXT NOT NULL,
    after_stage INTEGER NOT NULL,
    requeued INTEGER NOT NULL,
    lost INTEGER NOT NULL,
    done BOOLEAN NOT NULL
);

-- What the user's hooks are still to be told of, and the last that each was.
CREATE TABLE events (
    id INTEGER NOT NULL,
    event TEXT NOT NULL,
    stage INTEGER,
    version TEXT,
    told BOOLEAN NOT NULL,
    error TEXT
);

-- Holds a row while no stage is to start.
CREATE TABLE paused (since TIMESTAMP NOT NULL);

-- Holds a row while deleted text may still be in the file.
CREATE TABLE unscrubbed (since TIMESTAMP NOT NULL);
