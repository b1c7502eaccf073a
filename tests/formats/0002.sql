BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('c4b9ce7f-a44c-476c-b453-a9beb1dacc07','1',1799077650000,1799077650000,'sargam');
CREATE TABLE commits (
	repository INTEGER NOT NULL, 
	sha TEXT NOT NULL, 
	reverts TEXT, 
	skipped JSON, 
	functions BLOB, 
	PRIMARY KEY (repository, sha), 
	FOREIGN KEY(repository) REFERENCES repositories (id) ON DELETE CASCADE
);
INSERT INTO "commits" VALUES(1,'70e47eb89211f7bee46ee3602492c49747c47851',NULL,NULL,NULL);
INSERT INTO "commits" VALUES(1,'1d23650e07d2ea633c4b5404582862b4aaa429a0',NULL,NULL,NULL);
CREATE TABLE controls (
	name TEXT NOT NULL, 
	mode TEXT, 
	run_seconds INTEGER, 
	daily_seconds INTEGER, 
	drafts BOOLEAN, 
	strangers BOOLEAN, 
	PRIMARY KEY (name)
);
INSERT INTO "controls" VALUES('team/shop','on-command',120,NULL,NULL,NULL);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE habits (
	installation BIGINT NOT NULL, 
	language TEXT NOT NULL, 
	basis TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	counts BLOB NOT NULL, 
	PRIMARY KEY (installation, language)
);
INSERT INTO "habits" VALUES(1000,'python','1:0',2,X'FD377A585A000004E6D6B446020021010C0000008F98419CE0014C005A5D0012113D4342518EB8BB20BB46282CE7ACE7732DD0CA4295A35B40A25A0381284CAB08270A4C99D8A1AF4DF676D20335018EA42476D7A5BA8DC9AEA5CE501B5F400AB31777362AE94D2BFDC27C0BEF52D0AFC1D8A8F1AEA326E8BC00000005C6657FA2794B2B000176CD02000000E0DEA2A5B1C467FB020000000004595A');
CREATE TABLE heartbeats (
	worker TEXT NOT NULL, 
	beats INTEGER NOT NULL, 
	PRIMARY KEY (worker)
);
INSERT INTO "heartbeats" VALUES('df250dbe5aa14ad3a1092f9345c934ef',-1);
CREATE TABLE installed (
	id BIGINT NOT NULL, 
	installation BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	private BOOLEAN NOT NULL, 
	backfilled BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "installed" VALUES(1001,1000,'team/shop',0,1);
CREATE TABLE mutes (
	repository BIGINT NOT NULL, 
	number INTEGER NOT NULL, 
	stopped TEXT NOT NULL, 
	resumed TEXT NOT NULL, 
	PRIMARY KEY (repository, number), 
	FOREIGN KEY(repository) REFERENCES installed (id) ON DELETE CASCADE
);
INSERT INTO "mutes" VALUES(1001,2,'2027-01-04T15:47:40Z 00000000000000001013','');
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE offered_files (
	offer INTEGER NOT NULL, 
	path TEXT NOT NULL, 
	"before" BLOB NOT NULL, 
	"after" BLOB NOT NULL, 
	PRIMARY KEY (offer, path), 
	FOREIGN KEY(offer) REFERENCES offers (id) ON DELETE CASCADE
);
INSERT INTO "offered_files" VALUES(1,'shop.py',X'504F5354414745203D20350A0A0A646566206772656574696E67286E616D65293A0A2020202072657475726E202248656C6C6F2C2022202B206E616D650A0A0A64656620746F74616C287072696365293A0A2020202072657475726E207072696365202B20504F53544741450A',X'504F5354414745203D20350A0A0A646566206772656574696E67286E616D65293A0A2020202072657475726E202248656C6C6F2C2022202B206E616D650A0A0A64656620746F74616C287072696365293A0A2020202072657475726E207072696365202B20504F53544147450A');
CREATE TABLE offers (
	id INTEGER NOT NULL, 
	repository BIGINT NOT NULL, 
	number INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	description TEXT NOT NULL, 
	state TEXT NOT NULL, 
	url TEXT NOT NULL, 
	"commit" TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(repository) REFERENCES installed (id) ON DELETE CASCADE, 
	FOREIGN KEY(run) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "offers" VALUES(1,1001,2,1,'a73076a74ca961ed86c5acee745b18f132f93163','99ef920dd882f24c6b164ebfa209ccfa','the error message','This fix turns 8 tests from red to green:
- `test_total.py::test_total[5]`
- `test_total.py::test_total[7]`
- `test_total.py::test_total[4]`
- `test_total.py::test_total[6]`
- `test_total.py::test_total[3]`
- `test_total.py::test_total[2]`
- `test_total.py::test_total[1]`
- `test_total.py::test_total[0]`

Tested with `python -m pytest`: 8 tests ran.

It comes from `the error message`.','offered','https://github.com/team/shop/pull/2#pullrequestreview-1009','');
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
CREATE TABLE patches (
	repository INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	fingerprint BIGINT NOT NULL, 
	moment BIGINT NOT NULL, 
	weight DOUBLE NOT NULL, 
	shape TEXT NOT NULL, 
	function_key BIGINT NOT NULL, 
	"commit" TEXT NOT NULL, 
	path TEXT NOT NULL, 
	language TEXT NOT NULL, 
	function TEXT NOT NULL, 
	"before" TEXT NOT NULL, 
	"after" TEXT NOT NULL, 
	above TEXT NOT NULL, 
	below TEXT NOT NULL, 
	intent TEXT NOT NULL, 
	url TEXT NOT NULL, 
	PRIMARY KEY (repository, serial), 
	FOREIGN KEY(repository) REFERENCES repositories (id) ON DELETE CASCADE
);
INSERT INTO "patches" VALUES(1,1,-8716212161713361199,1799077652001,0.5,'line',0,'70e47eb89211f7bee46ee3602492c49747c47851','rates.py','python','','RATE = 1','RATE = RATE_TABLE[0]','','','Look the rate up','https://github.com/team/shop/pull/1');
CREATE TABLE pulls (
	repository INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (repository, number), 
	FOREIGN KEY(repository) REFERENCES repositories (id) ON DELETE CASCADE
);
INSERT INTO "pulls" VALUES(1,1);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('312FEF9C5D2F2ACE97FCF14EC34D038C','events',NULL,4,NULL,NULL,1,1,0.2,1799077650000,1799077650981,'sargam',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('898243890786A38B23C1DEB1C59DC080','repairs',NULL,1,NULL,NULL,1,1,0.2,1799077650000,1799077650995,'sargam',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('7C5F9C6A13B26E6960347DAA0EEAC074','learning',NULL,1,NULL,NULL,1,1,0.2,1799077651000,1799077651000,'sargam',1,NULL,NULL,NULL);
CREATE TABLE repositories (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	installation BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	private BOOLEAN NOT NULL, 
	folder TEXT NOT NULL, 
	serial INTEGER NOT NULL, 
	tip TEXT, 
	tip_moment BIGINT, 
	UNIQUE (installation, name)
);
INSERT INTO "repositories" VALUES(1,1000,'team/shop',0,'0d5983ea35d44025b6c7c8952597faec',2,'4aec000ac9d7c512ee52276e2021c286b975ba8b',1799077652002);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	repository BIGINT NOT NULL, 
	number INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	folder TEXT NOT NULL, 
	tests JSON NOT NULL, 
	started DOUBLE NOT NULL, 
	seconds DOUBLE NOT NULL, 
	outcome TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	published BOOLEAN NOT NULL, 
	story JSON NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(repository) REFERENCES installed (id) ON DELETE CASCADE
);
INSERT INTO "runs" VALUES(1,1001,2,'a73076a74ca961ed86c5acee745b18f132f93163','run:1004:1:a73076a74ca961ed86c5acee745b18f132f93163','.','["test_total.py::test_total", "test_total.py::test_total[0]", "test_total.py::test_total[1]", "test_total.py::test_total[2]", "test_total.py::test_total[3]", "test_total.py::test_total[4]", "test_total.py::test_total[5]", "test_total.py::test_total[6]", "test_total.py::test_total[7]"]',1.79907765464092922209e+09,3.34746491800069634336e+00,'Found a fix','```diff
--- a/shop.py
+++ b/shop.py
@@ -6,4 +6,4 @@
 
 
 def total(price):
-    return price + POSTGAE
+    return price + POSTAGE
```

This fix turns 8 tests from red to green:
- `test_total.py::test_total[5]`
- `test_total.py::test_total[7]`
- `test_total.py::test_total[4]`
- `test_total.py::test_total[6]`
- `test_total.py::test_total[3]`
- `test_total.py::test_total[2]`
- `test_total.py::test_total[1]`
- `test_total.py::test_total[0]`

Tested with `python -m pytest`: 8 tests ran.

It comes from `the error message`.',1,'{"outcome": "fixed", "command": ["python", "-m", "pytest"], "failing": ["test_total.py::test_total[5]", "test_total.py::test_total[7]", "test_total.py::test_total[4]", "test_total.py::test_total[6]", "test_total.py::test_total[3]", "test_total.py::test_total[2]", "test_total.py::test_total[1]", "test_total.py::test_total[0]"], "flaky": [], "failing_on_base": [], "left_out": [], "sites": [{"path": "shop.py", "line": 9, "text": "return price + POSTGAE", "reasons": ["changed on this branch", "in the traceback", "shares a name with the error", "run by 8 failing and 0 passing tests", "an edit here passes"], "source": [[7, ""], [8, "def total(price):"], [9, "    return price + POSTGAE"]]}, {"path": "shop.py", "line": 8, "text": "def total(price):", "reasons": ["changed on this branch"], "source": [[6, ""], [7, ""], [8, "def total(price):"], [9, "    return price + POSTGAE"]]}], "errors": {"test_total.py::test_total[5]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[7]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[4]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[6]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[3]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[2]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[1]": "NameError: name ''POSTGAE'' is not defined", "test_total.py::test_total[0]": "NameError: name ''POSTGAE'' is not defined"}, "precedents": [], "trials": [{"diff": "--- a/shop.py\n+++ b/shop.py\n@@ -6,4 +6,4 @@\n \n \n def total(price):\n-    return price + POSTGAE\n+    return price + POSTAGE\n", "stage": "search", "confidence": 0.99, "verdict": "offered"}], "fixes": [{"changes": [], "diff": "--- a/shop.py\n+++ b/shop.py\n@@ -6,4 +6,4 @@\n \n \n def total(price):\n-    return price + POSTGAE\n+    return price + POSTAGE\n", "origin": {"stage": "search", "summary": "the error message", "commit": "", "title": "", "url": "", "edit": ""}, "confidence": 0.99, "turned_green": ["test_total.py::test_total[5]", "test_total.py::test_total[7]", "test_total.py::test_total[4]", "test_total.py::test_total[6]", "test_total.py::test_total[3]", "test_total.py::test_total[2]", "test_total.py::test_total[1]", "test_total.py::test_total[0]"], "tests_run": 8, "whole_suite": true}], "notes": [], "stats": {"seconds": 3.02, "tested": 6, "test_seconds": 0.63, "by_stage": {"search": 6}}, "steps": [["Setting up", 0.1], ["Running the tests", 0.56], ["Tracing the tests", 0.83], ["Testing candidates", 1.69], ["Carrying the fix to the head", 0.17]]}');
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE visits (
	"key" TEXT NOT NULL, 
	repositories JSON, 
	login TEXT NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "visits" VALUES('11c070a1ee0cf726284d9c58ee940554d943e1786de9d7bbedd81222c7e0bd79',NULL,'operator',1.79907826377407431602e+09);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('installation-1000:1799077666083375886:61cd9cba653746dd9e0e9a2f5ad548ae','gASVWwAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SME0luc3RhbGxhdGlvbkNoYW5nZWSUk5QpgZR9lIwMaW5zdGFsbGF0aW9ulE3oA3NihZSMBmt3YXJnc5R9lHUu',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666092830152:347ff7e2404e434d846e92a4c8d92dfc','gASVuQAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMCENpRmFpbGVklJOUKYGUfZQojAxpbnN0YWxsYXRpb26UTegDjApyZXBvc2l0b3J5lE3pA4wEaGVhZJSMKGE3MzA3NmE3NGNhOTYxZWQ4NmM1YWNlZTc0NWIxOGYxMzJmOTMxNjOUjARraW5klIwDcnVulIwGc291cmNllIwBN5SMB2F0dGVtcHSUSwF1YoWUjAZrd2FyZ3OUfZR1Lg==',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666098224940:18c75aa9ecb446e485fad9f9be8fa1b9','gASVhgAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMCUNvbW1lbnRlZJSTlCmBlH2UKIwMaW5zdGFsbGF0aW9ulE3oA4wKcmVwb3NpdG9yeZRN6QOMBm51bWJlcpRLAowHY29tbWVudJRLCYwJaW5fcmV2aWV3lIl1YoWUjAZrd2FyZ3OUfZR1Lg==',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666099290304:30114b988d2c40faae6ebbb8ef73f3ad','gASVggAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMC1B1bGxDaGFuZ2VklJOUKYGUfZQojAxpbnN0YWxsYXRpb26UTegDjApyZXBvc2l0b3J5lE3pA4wGbnVtYmVylEsCjA9yZXNvbHZlZF90aHJlYWSUTnVihZSMBmt3YXJnc5R9lHUu',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666100287892:cdc2e718761a42e1adb5bc9647850bdf','gASV7wAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMBlJlcGFpcpSTlCmBlH2UKIwMaW5zdGFsbGF0aW9ulE3oA4wKcmVwb3NpdG9yeZRN6QOMBm51bWJlcpRLAowFY2F1c2WUaAKMCENpRmFpbGVklJOUKYGUfZQoaAdN6ANoCE3pA4wEaGVhZJSMKGE3MzA3NmE3NGNhOTYxZWQ4NmM1YWNlZTc0NWIxOGYxMzJmOTMxNjOUjARraW5klIwDcnVulIwGc291cmNllIwBN5SMB2F0dGVtcHSUSwF1YmgPaBB1YoWUjAZrd2FyZ3OUfZR1Lg==',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666101280349:57cbd19a27f7444ba3ad500e470d5ce1','gASVYQAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMCEJhY2tmaWxslJOUKYGUfZQojAxpbnN0YWxsYXRpb26UTegDjApyZXBvc2l0b3J5lE3pA3VihZSMBmt3YXJnc5R9lHUu',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666102237321:ae31e72a24284e888eebd44dd815363c','gASVaQAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMBUxlYXJulJOUKYGUfZQojAxpbnN0YWxsYXRpb26UTegDjApyZXBvc2l0b3J5lE3pA4wGbnVtYmVylEsBdWKFlIwGa3dhcmdzlH2UdS4=',1799077666000);
INSERT INTO "workflow_input" VALUES('1001:1799077666105015170:dcb37165f3134a0682712eb603b3452d','gASVcQAAAAAAAAB9lCiMBGFyZ3OUjA5ib3Quam9icy50YXNrc5SMBkZvcmdldJSTlCmBlH2UKIwMaW5zdGFsbGF0aW9ulE3oA4wKcmVwb3NpdG9yeZRN6QOMBG5hbWWUjAh0ZWFtL29sZJR1YoWUjAZrd2FyZ3OUfZR1Lg==',1799077666000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('installation-1000:1799077666083375886:61cd9cba653746dd9e0e9a2f5ad548ae','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'events',NULL,NULL,NULL,NULL,NULL,0,'installation-1000',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','c989a9ad-b145-468e-bafb-f6ccccf8b206',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666092830152:347ff7e2404e434d846e92a4c8d92dfc','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'events',NULL,NULL,NULL,NULL,'CiFailed(installation=1000, repository=1001, head=''a73076a74ca961ed86c5acee745b18f132f93163'', kind=''run'', source=''7'', attempt=1)',0,'1001',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','8624895d-95fc-4dce-94bc-f4676077fdb3',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666098224940:18c75aa9ecb446e485fad9f9be8fa1b9','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'events',NULL,NULL,NULL,NULL,'Commented(installation=1000, repository=1001, number=2, comment=9, in_review=False)',0,'1001',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','84e6767e-dad7-4397-b4ac-e171bc740ea4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666099290304:30114b988d2c40faae6ebbb8ef73f3ad','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'events',NULL,NULL,NULL,NULL,NULL,0,'1001',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','87a9df6c-469d-4989-b989-f2f5903f3c4c',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666100287892:cdc2e718761a42e1adb5bc9647850bdf','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'repairs',NULL,NULL,NULL,NULL,'Repair(installation=1000, repository=1001, number=2, cause=CiFailed(installation=1000, repository=1001, head=''a73076a74ca961ed86c5acee745b18f132f93163'', kind=''run'', source=''7'', attempt=1), head=''a73076a74ca961ed86c5acee745b18f132f93163'')',2,'1001:0',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','b3386f3a-da98-46db-952f-00ec4f91f9e5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666101280349:57cbd19a27f7444ba3ad500e470d5ce1','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'learning',NULL,NULL,NULL,NULL,'Backfill(installation=1000, repository=1001)',0,'1001',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','9fb39445-4baa-4ae4-a112-4b11da2cc8fd',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666102237321:ae31e72a24284e888eebd44dd815363c','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'learning',NULL,NULL,NULL,NULL,NULL,0,'1001',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','ac2ce95d-c344-48b6-a72b-ecfa938b4b13',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1001:1799077666105015170:dcb37165f3134a0682712eb603b3452d','ENQUEUED','perform',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799077666000,1799077666000,'1',NULL,NULL,NULL,0,'learning',NULL,NULL,NULL,NULL,NULL,0,'1001',NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'sargam','d89f6fcb-0f91-4878-aa1b-69326a7b3116',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX commits_by_reverts ON commits (repository, reverts);
CREATE UNIQUE INDEX patches_by_fingerprint ON patches (repository, fingerprint);
CREATE INDEX patches_by_commit ON patches (repository, "commit");
CREATE INDEX runs_by_pull ON runs (repository, number);
CREATE INDEX runs_by_time ON runs (started);
CREATE INDEX offers_by_pull ON offers (repository, number);
CREATE INDEX offers_by_run ON offers (run);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('repositories',1);
COMMIT;
