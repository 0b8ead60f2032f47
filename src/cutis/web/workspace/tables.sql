-- Workspace format 1. A change here needs a new format, a migration and a fixture.
-- Times are ISO 8601, with their offset from UTC.

-- One image. Its file is files/<id>, unless it is read in place from the slide folder.
CREATE TABLE cases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused, so a stale page cannot edit another case.
    job TEXT NOT NULL,
    path TEXT NOT NULL,                    -- As it was dropped, or within the slide folder.
    name TEXT NOT NULL,                    -- The path, numbered if another case has it.
    size INTEGER,
    digest TEXT,                           -- Null until the file has arrived.
    in_place INTEGER NOT NULL DEFAULT 0,
    browser_id TEXT UNIQUE,                -- Of a case that moved in from a browser.
    added_at TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('missing', 'left_out', 'waiting', 'failed', 'scored')),
    problem TEXT NOT NULL DEFAULT '',
    attempts INTEGER NOT NULL DEFAULT 0,   -- At scoring, since it was last queued.
    wanted_model TEXT NOT NULL DEFAULT '',
    mpp REAL,                              -- For a file that does not state its scale.
    UNIQUE (job, name)
);
CREATE INDEX cases_by_path ON cases (job, path);
CREATE INDEX cases_in_queue ON cases (job, in_place, attempts, id) WHERE state = 'waiting';

-- What a model said. Scoring again adds a row, and the last one is shown.
CREATE TABLE scores (
    id INTEGER PRIMARY KEY,
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    at TEXT NOT NULL,
    model TEXT NOT NULL,
    verdict TEXT NOT NULL,                 -- refer, routine or retake; unreviewed or declined.
    urgency REAL,
    margin REAL,                           -- Log odds from the nearest threshold.
    answer TEXT NOT NULL                   -- JSON.
);
CREATE INDEX scores_by_case ON scores (case_id, id, verdict, urgency, margin);

-- What a person said. An edit adds a revision, and scoring never writes here.
CREATE TABLE records (
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('details', 'decision', 'histology', 'terms')),
    revision INTEGER NOT NULL,
    who TEXT NOT NULL,
    at TEXT NOT NULL,
    content TEXT NOT NULL,                 -- JSON.
    PRIMARY KEY (case_id, kind, revision)
) WITHOUT ROWID;
