BEGIN TRANSACTION;
CREATE TABLE counters (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID;
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, kind TEXT, details TEXT);
INSERT INTO "events" VALUES(1,1767603600.0,'stored','{"id": "mycv0t00", "title": "The ledger is a set of flat files.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(2,1767603600.0,'superseded','{"id": "mycv0t00", "title": "The ledger is a set of flat files.", "reason": "superseded by c336296q", "by": "c336296q"}');
INSERT INTO "events" VALUES(3,1767603600.0,'stored','{"id": "c336296q", "title": "Billing keeps its ledger in Postgres", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(4,1767603600.0,'stored','{"id": "wn4hwymf", "title": "Staging is rebuilt every night.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(5,1767603600.0,'stored','{"id": "r1gwf5zk", "title": "Making a release", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(6,1767603600.0,'stored','{"id": "xxtr00ty", "title": "Never print in library code.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(7,1767603600.0,'stored','{"id": "vmdjwp13", "title": "Indent with tabs.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(8,1767603600.0,'stored','{"id": "tgbszjd0", "title": "The card gateway was down for an hour.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(9,1767603600.0,'stored','{"id": "eqyz8ecj", "title": "The invoice backfill ran overnight.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(10,1767603600.0,'stored','{"id": "gr4jwpwg", "title": "Merges are frozen for the audit.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(11,1767603600.0,'stored','{"id": "jsdgcmzk", "title": "Coupons stack.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(12,1767603600.0,'stored','{"id": "ktdskq5d", "title": "Reminders go out on Mondays.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(13,1767603600.0,'stored','{"id": "m175k2mw", "title": "Amounts are in cents.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(14,1767603600.0,'stored','{"id": "ptkk0cbp", "title": "Failed charges are tried again.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(15,1767603600.0,'stored','{"id": "hab0y8h9", "title": "Keep receipts short \u2014 na\u00efve readers skim.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(16,1767603600.0,'stored','{"id": "e2svcb0h", "title": "`SENDER` is billing, in `src/mail/send.py`.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(17,1767603600.0,'stored','{"id": "btvtgnd0", "title": "The demo login is password=Tr0ub4dor3xyz", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(18,1767603600.0,'stored','{"id": "jg2v2vnc", "title": "The tax rate is written out in each client.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(19,1767603600.0,'retracted','{"id": "jsdgcmzk", "title": "Coupons stack.", "reason": "retracted"}');
INSERT INTO "events" VALUES(20,1767603600.0,'feedback','{"id": "r1gwf5zk", "title": "Making a release", "reason": "confidence 0.5 to 0.65"}');
INSERT INTO "events" VALUES(21,1767603600.0,'stored','{"id": "kpkv0hzt", "title": "Ledger", "reason": "created"}');
INSERT INTO "events" VALUES(22,1767603600.0,'stored','{"id": "kpkv0hzt", "title": "Ledger", "reason": "uses Billing keeps its ledger in Postgres"}');
INSERT INTO "events" VALUES(23,1780045200.0,'stored','{"id": "sdh1c5vp", "title": "1. Queue webhooks", "reason": "imported"}');
INSERT INTO "events" VALUES(24,1780045200.0,'stored','{"id": "gfw9grd9", "title": "Always write dates in ISO order.", "reason": "imported"}');
INSERT INTO "events" VALUES(25,1780045200.0,'stored','{"id": "ffsvjdz9", "title": "Refunds round half up.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(26,1780048800.0,'stored','{"id": "ffsvjdz9", "title": "Refunds round half to even.", "reason": "updated", "related": []}');
INSERT INTO "events" VALUES(27,1780048800.0,'stored','{"id": "cp5ej9mf", "title": "Refund rounding lost a cent on split payments.", "reason": "created", "related": [{"id": "ffsvjdz9", "title": "Refunds round half to even.", "kind": "suggested_depends_on", "similarity": 0.67, "scope": "project", "reason": "the same subject"}, {"id": "m175k2mw", "title": "Amounts are in cents.", "kind": "suggested_depends_on", "similarity": 0.42, "scope": "project", "reason": "the same subject"}]}');
INSERT INTO "events" VALUES(28,1780048800.0,'stored','{"id": "rounding", "title": "Session: Fix refund rounding", "reason": "created"}');
INSERT INTO "events" VALUES(29,1780131600.0,'stored','{"id": "ddqrzsvq", "title": "Customers download invoices.", "reason": "created", "related": []}');
INSERT INTO "events" VALUES(30,1780304400.0,'recalled','{"command": "recall", "query": "ledger in Postgres", "memories": [{"id": "c336296q", "title": "Billing keeps its ledger in Postgres", "score": 1.167, "parts": {"keywords": 0.157, "meaning": 0.199, "tokens": 0.53, "subject": 0.06, "entity": 0.2, "retention": -0.013, "importance": 0.034}}], "tokens": 33, "budget": 800, "omitted": 0}');
INSERT INTO "events" VALUES(31,1780304400.0,'expired','{"id": "gr4jwpwg", "title": "Merges are frozen for the audit.", "reason": "its time ran out on 2026-01-12"}');
INSERT INTO "events" VALUES(32,1780304400.0,'decayed','{"id": "tgbszjd0", "title": "The card gateway was down for an hour.", "reason": "unused since 2026-01-05; retention 0.001 is under 0.05", "retention": 0.0007}');
INSERT INTO "events" VALUES(33,1780304400.0,'decayed','{"id": "eqyz8ecj", "title": "The invoice backfill ran overnight.", "reason": "unused since 2026-01-05; retention 0.001 is under 0.05", "retention": 0.0007}');
INSERT INTO "events" VALUES(34,1780304400.0,'stale','{"id": "c336296q", "title": "Billing keeps its ledger in Postgres", "reason": "not updated since 2026-01-05"}');
INSERT INTO "events" VALUES(35,1780304400.0,'stale','{"id": "wn4hwymf", "title": "Staging is rebuilt every night.", "reason": "not updated since 2026-01-05"}');
INSERT INTO "events" VALUES(36,1780304400.0,'decayed','{"id": "upgrade", "title": "Upgrade the PDF renderer.", "reason": "unused since 2026-01-05; retention 0.033 is under 0.05", "retention": 0.0332}');
INSERT INTO "events" VALUES(37,1780390800.0,'recalled','{"command": "show", "query": "eqyz8ecj", "memories": [{"id": "eqyz8ecj", "title": "The invoice backfill ran overnight.", "score": 0.0, "parts": {}}], "tokens": 29, "budget": 29, "omitted": 0}');
INSERT INTO "events" VALUES(38,1780390800.0,'recalled','{"command": "show", "query": "eqyz8ecj", "memories": [{"id": "eqyz8ecj", "title": "The invoice backfill ran overnight.", "score": 0.0, "parts": {}}], "tokens": 29, "budget": 29, "omitted": 0}');
INSERT INTO "events" VALUES(39,1780488000.0,'proposed','{"id": "z9ep6336", "title": "Indent with spaces.", "reason": "it needs approval"}');
INSERT INTO "events" VALUES(40,1780488000.0,'proposed','{"id": "t8hvng2c", "title": "Never edit a migration.", "reason": "it needs approval"}');
INSERT INTO "events" VALUES(41,1780488000.0,'proposed','{"id": "jj4dzxnr", "title": "CI runs on Debian.", "reason": "it needs approval"}');
CREATE TABLE uses (id TEXT PRIMARY KEY, count INTEGER, last REAL) WITHOUT ROWID;
INSERT INTO "uses" VALUES('c336296q',1,1780304400.0);
INSERT INTO "uses" VALUES('eqyz8ecj',2,1780390800.0);
INSERT INTO "uses" VALUES('gfw9grd9',1,1780045200.0);
INSERT INTO "uses" VALUES('sdh1c5vp',1,1780045200.0);
CREATE TABLE versions (id TEXT, path TEXT, at REAL, reason TEXT, content BLOB);
INSERT INTO "versions" VALUES('mycv0t00','the-ledger-is-a-set-of-flat-files-mycv0t00.md',1767603600.0,'Add decision: Billing keeps its ledger in Postgres',CAST('---
id: mycv0t00
type: decision
tags: [billing]
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
The ledger is a set of flat files.
' AS BLOB));
INSERT INTO "versions" VALUES('jsdgcmzk','coupons-stack-jsdgcmzk.md',1767603600.0,'Retract fact: Coupons stack.',CAST('---
id: jsdgcmzk
type: fact
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
Coupons stack.
' AS BLOB));
INSERT INTO "versions" VALUES('r1gwf5zk','making-a-release-r1gwf5zk.md',1767603600.0,'Rate workflow: Making a release',CAST('---
id: r1gwf5zk
type: workflow
title: Making a release
tags: [deploy]
aliases: [shipping]
roles: [backend]
depends_on: [wn4hwymf]
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
Tag the commit, then deploy it to staging.
' AS BLOB));
INSERT INTO "versions" VALUES('kpkv0hzt','ledger-kpkv0hzt.md',1767603600.0,'Link entity: Ledger',CAST('---
id: kpkv0hzt
type: entity
title: Ledger
aliases: [books]
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
kind: service
# kept by engram-md decay
---
Posts payments.
' AS BLOB));
INSERT INTO "versions" VALUES('ffsvjdz9','topics/billing/round.md',1780048800.0,'Update decision: Refunds round half to even.',CAST('---
id: ffsvjdz9
type: decision
topic_key: billing/round
session: rounding
created: 2026-05-29T09:00:00Z
updated: 2026-05-29T09:00:00Z
# kept by engram-md decay
---
Refunds round half up.
' AS BLOB));
INSERT INTO "versions" VALUES('','engram.toml',1780131600.0,'Include docs/decisions, CLAUDE.md',CAST('format = 1

# true: each write is a commit. false: writes are left for you to commit.
commit = false

# What an agent may only propose: types, "pinned" or "all". See `engram-md review`.
gate = ["rule", "pinned"]
' AS BLOB));
INSERT INTO "versions" VALUES('gr4jwpwg','merges-are-frozen-for-the-audit-gr4jwpwg.md',1780304400.0,'Decay: 3 decayed, 1 expired, 2 stale, 1 used',CAST('---
id: gr4jwpwg
type: context
expires: 2026-01-12T09:00:00Z
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
Merges are frozen for the audit.
' AS BLOB));
INSERT INTO "versions" VALUES('tgbszjd0','the-card-gateway-was-down-for-an-hour-tgbszjd0.md',1780304400.0,'Decay: 3 decayed, 1 expired, 2 stale, 1 used',CAST('---
id: tgbszjd0
type: episode
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
The card gateway was down for an hour.
' AS BLOB));
INSERT INTO "versions" VALUES('eqyz8ecj','the-invoice-backfill-ran-overnight-eqyz8ecj.md',1780304400.0,'Decay: 3 decayed, 1 expired, 2 stale, 1 used',CAST('---
id: eqyz8ecj
type: episode
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
The invoice backfill ran overnight.
' AS BLOB));
INSERT INTO "versions" VALUES('c336296q','topics/billing/db.md',1780304400.0,'Decay: 3 decayed, 1 expired, 2 stale, 1 used',CAST('---
id: c336296q
type: decision
title: Billing keeps its ledger in Postgres
topic_key: billing/db
importance: 0.8
tags: [billing]
prs: ["12"]
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
supersedes: [mycv0t00]
# kept by engram-md decay
---
Refunds need transactions.
' AS BLOB));
INSERT INTO "versions" VALUES('wn4hwymf','topics/deploy/staging.md',1780304400.0,'Decay: 3 decayed, 1 expired, 2 stale, 1 used',CAST('---
id: wn4hwymf
type: fact
topic_key: deploy/staging
tags: [deploy]
created: 2026-01-05T09:00:00Z
updated: 2026-01-05T09:00:00Z
# kept by engram-md decay
---
Staging is rebuilt every night.
' AS BLOB));
INSERT INTO "versions" VALUES('upgrade','upgrade.md',1780304400.0,'Decay: 3 decayed, 1 expired, 2 stale, 1 used',CAST('---
id: upgrade
type: todo
status: open
created: 2026-01-05
---
Upgrade the PDF renderer.
' AS BLOB));
CREATE INDEX versions_by_id ON versions (id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',41);
COMMIT;
