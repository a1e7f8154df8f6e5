BEGIN TRANSACTION;
CREATE TABLE counters (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID;
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, kind TEXT, details TEXT);
INSERT INTO "events" VALUES(1,1780131600.0,'stored','{"id": "fz0bcnre", "title": "`PAGE_SIZE` is 25.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(2,1780488000.0,'proposed','{"id": "snmc9b26", "title": "Never inline a style.", "reason": "it needs approval"}');
CREATE TABLE uses (id TEXT PRIMARY KEY, count INTEGER, last REAL) WITHOUT ROWID;
CREATE TABLE versions (id TEXT, path TEXT, at REAL, reason TEXT, content BLOB);
CREATE INDEX versions_by_id ON versions (id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',2);
COMMIT;
