BEGIN TRANSACTION;
CREATE TABLE amendments (
	id INTEGER NOT NULL, 
	asset_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	keys TEXT NOT NULL, 
	start_at INTEGER, 
	end_at INTEGER, 
	first_event INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	made_at INTEGER NOT NULL, 
	CONSTRAINT pk_amendments PRIMARY KEY (id), 
	CONSTRAINT ck_amendments_kind CHECK (kind = 'retraction' OR kind = 'set_back' OR kind = 'waiver' OR kind = 'waiver_undone')
);
CREATE TABLE assets (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	document TEXT NOT NULL, 
	active BOOLEAN NOT NULL, 
	created_at INTEGER NOT NULL, 
	horizon INTEGER, 
	CONSTRAINT pk_assets PRIMARY KEY (id), 
	CONSTRAINT uq_assets_name UNIQUE (name)
);
INSERT INTO "assets" VALUES(1,'raw','{"name":"raw","watchers":[{"kind":"directory","location":"shares/old-planted-share","key":"{dt}","complete":{"on":"marker","name":"_SUCCESS"},"every":10000000,"lookback":86400000000,"options":{"secret":"old-planted-store"}}]}',1,1798702206815003,NULL);
INSERT INTO "assets" VALUES(2,'load','{"name":"load"}',1,1798702206815003,NULL);
INSERT INTO "assets" VALUES(3,'gone','{"name":"gone","watchers":[{"kind":"directory","location":"shares","key":"{dt}","complete":{"on":"marker","name":"_SUCCESS"},"every":10000000,"lookback":86400000000,"options":{"secret":"old-planted-gone"}}]}',0,1798702206815003,NULL);
INSERT INTO "assets" VALUES(4,'dropped','{"name":"dropped"}',0,1798702206815003,NULL);
CREATE TABLE attempts (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	task TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	due_at INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	token TEXT, 
	owner INTEGER, 
	started_at INTEGER, 
	ended_at INTEGER, 
	output_size INTEGER NOT NULL, 
	error TEXT, 
	result TEXT, 
	dag_id INTEGER, 
	pool TEXT, 
	CONSTRAINT pk_attempts PRIMARY KEY (id), 
	CONSTRAINT uq_attempts_run_id_task_number UNIQUE (run_id, task, number), 
	CONSTRAINT ck_attempts_state CHECK (state = 'ready' OR state = 'running' OR state = 'success' OR state = 'failed' OR state = 'interrupted' OR state = 'cancelled'), 
	CONSTRAINT ck_attempts_priority CHECK (priority = 0 OR priority = 1 OR priority = 2), 
	CONSTRAINT fk_attempts_run_id FOREIGN KEY(run_id) REFERENCES runs (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "attempts" VALUES(1,1,'load',1,0,0,'success','vbqgWZ5QKK6t34zW302_aBDw',1531493989,1798702212391267,1798702212439529,0,NULL,NULL,5,NULL);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	dag TEXT, 
	"key" TEXT, 
	detail TEXT NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(10,1798702215719165,'operator','create token',NULL,NULL,'{"name":"once","scopes":["read"]}');
INSERT INTO "audit" VALUES(11,1798702219113890,'operator','revoke token',NULL,NULL,'{"name":"once"}');
CREATE TABLE backfills (
	id INTEGER NOT NULL, 
	dag_id INTEGER NOT NULL, 
	selection TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	due_at INTEGER, 
	cursor TEXT, 
	state TEXT NOT NULL, 
	not_ready INTEGER NOT NULL, 
	CONSTRAINT pk_backfills PRIMARY KEY (id), 
	CONSTRAINT ck_backfills_state CHECK (state = 'planning' OR state = 'planned' OR state = 'cancelled'), 
	CONSTRAINT fk_backfills_dag_id FOREIGN KEY(dag_id) REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE counters (
	id INTEGER NOT NULL, 
	changes INTEGER NOT NULL, 
	catalog INTEGER NOT NULL, 
	revocations INTEGER NOT NULL, 
	event INTEGER NOT NULL, 
	partition INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	other INTEGER NOT NULL, 
	clock INTEGER NOT NULL, 
	report_runs_until INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_counters PRIMARY KEY (id)
);
INSERT INTO "counters" VALUES(1,16,2,0,2,1,1,1,1,11,1798702219113890,0);
CREATE TABLE dag_queue (
	dag_id INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	place INTEGER NOT NULL, 
	CONSTRAINT pk_dag_queue PRIMARY KEY (dag_id, priority)
);
CREATE TABLE dag_states (
	id INTEGER NOT NULL, 
	paused BOOLEAN NOT NULL, 
	generation INTEGER NOT NULL, 
	watermarks TEXT NOT NULL, 
	replay TEXT, 
	clock_since INTEGER, 
	tick_at INTEGER, 
	due_at INTEGER, 
	owed_ticks TEXT, 
	timer_error TEXT, 
	amended TEXT, 
	renaming TEXT, 
	retry_at INTEGER, 
	CONSTRAINT pk_dag_states PRIMARY KEY (id), 
	CONSTRAINT fk_dag_states_id FOREIGN KEY(id) REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "dag_states" VALUES(5,0,1,'{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(6,0,1,'{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE dags (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	document TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	sources TEXT, 
	warnings TEXT NOT NULL, 
	active BOOLEAN NOT NULL, 
	CONSTRAINT pk_dags PRIMARY KEY (id), 
	CONSTRAINT uq_dags_name UNIQUE (name)
);
INSERT INTO "dags" VALUES(5,'load','{"file":"pipeline.py","line":28,"id":"load","tags":[],"catchup":false,"max_active_runs":16,"params":{"url":"https://app:old-planted-pass@db/shop"},"schedule":{"kind":"partitioned_assets","condition":"raw","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"raw":{"type":"pipeline:Signed","options":{"token":"old-planted-mapper"},"code":"1a559b73b921d1c3"}}},"tasks":[{"id":"load","upstream":[],"reads":[],"outlets":["load"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','892fb90a0c5ee84fdb2263fd3f4e3729','b0d90196ecc420bf3be1cdc6418719b6','[]',1);
INSERT INTO "dags" VALUES(6,'dropped','{"file":"pipeline.py","line":35,"id":"dropped","tags":[],"catchup":false,"max_active_runs":16,"params":{"token":"old-planted-gone"},"schedule":{"kind":"manual","partitioned_at_runtime":false},"tasks":[{"id":"dropped","upstream":[],"reads":[],"outlets":["dropped"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','d28fbdedd7ef592676e1fcb76233dc99','3320eedbbfab3b809c28c8dff9195213','[]',0);
CREATE TABLE destinations (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	sent_through INTEGER NOT NULL, 
	busy_until INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	CONSTRAINT pk_destinations PRIMARY KEY (id), 
	CONSTRAINT uq_destinations_name UNIQUE (name)
);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	asset_id INTEGER NOT NULL, 
	"key" TEXT, 
	start_at INTEGER, 
	end_at INTEGER, 
	final BOOLEAN NOT NULL, 
	complete_through INTEGER, 
	writer TEXT, 
	external_id TEXT, 
	extra TEXT, 
	partial BOOLEAN NOT NULL, 
	stored_at INTEGER NOT NULL, 
	run_id INTEGER, 
	partition_id INTEGER, 
	history BOOLEAN NOT NULL, 
	asset_watermark INTEGER, 
	version TEXT, 
	CONSTRAINT pk_events PRIMARY KEY (id)
);
INSERT INTO "events" VALUES(1,1,'a',NULL,NULL,1,NULL,NULL,NULL,'{"path":"shares/old-planted-share/dt=a"}',0,1798702211764483,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(2,2,'a',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1798702212439529,1,1,0,NULL,NULL);
CREATE TABLE files (
	path TEXT NOT NULL, 
	document TEXT, 
	sources TEXT, 
	error TEXT, 
	CONSTRAINT pk_files PRIMARY KEY (path)
);
INSERT INTO "files" VALUES('pipeline.py','{"format":1,"assets":[{"name":"raw","watchers":[{"kind":"directory","location":"shares/old-planted-share","key":"{dt}","complete":{"on":"marker","name":"_SUCCESS"},"every":10000000,"lookback":86400000000,"options":{"secret":"old-planted-store"}}]},{"name":"load"}],"dags":[{"file":"pipeline.py","line":28,"id":"load","tags":[],"catchup":false,"max_active_runs":16,"params":{"url":"https://app:old-planted-pass@db/shop"},"schedule":{"kind":"partitioned_assets","condition":{"name":"raw"},"default_mapper":{"type":"pipeline:Signed","options":{"token":"old-planted-mapper"},"code":"1a559b73b921d1c3"},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"load","upstream":[],"reads":[],"outlets":[{"name":"load"}],"inlets":[],"retries":0,"retry_delay":300000000}]}]}','b0d90196ecc420bf3be1cdc6418719b6',NULL);
CREATE TABLE former_inputs (
	dag_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	asset TEXT NOT NULL, 
	mapper TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	last_event INTEGER NOT NULL, 
	last_date INTEGER, 
	CONSTRAINT pk_former_inputs PRIMARY KEY (dag_id, digest), 
	CONSTRAINT fk_former_inputs_dag_id FOREIGN KEY(dag_id) REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE incident_members (
	destination TEXT NOT NULL, 
	dag_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	incident TEXT NOT NULL, 
	CONSTRAINT pk_incident_members PRIMARY KEY (destination, dag_id, "key", incident)
);
CREATE TABLE inputs (
	id INTEGER NOT NULL, 
	dag_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	asset_id INTEGER NOT NULL, 
	CONSTRAINT pk_inputs PRIMARY KEY (id), 
	CONSTRAINT uq_inputs_dag_id_name UNIQUE (dag_id, name), 
	CONSTRAINT fk_inputs_dag_id FOREIGN KEY(dag_id) REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED, 
	CONSTRAINT fk_inputs_asset_id FOREIGN KEY(asset_id) REFERENCES assets (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "inputs" VALUES(7,5,'raw',1);
CREATE TABLE joined_runs (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	CONSTRAINT pk_joined_runs PRIMARY KEY (id)
);
CREATE TABLE key_values (
	dag_id INTEGER NOT NULL, 
	value TEXT NOT NULL, 
	first_date INTEGER NOT NULL, 
	last_date INTEGER NOT NULL, 
	opened INTEGER NOT NULL, 
	CONSTRAINT pk_key_values PRIMARY KEY (dag_id, value)
)
 WITHOUT ROWID

;
CREATE TABLE lineage (
	child_id INTEGER NOT NULL, 
	input_id INTEGER NOT NULL, 
	asset_id INTEGER NOT NULL, 
	identity TEXT NOT NULL, 
	parent_id INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	event_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	doubt TEXT, 
	rebuilding_since INTEGER, 
	partial BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_lineage PRIMARY KEY (child_id, input_id, asset_id, identity), 
	CONSTRAINT ck_lineage_doubt CHECK (doubt = 'marked' OR doubt = 'rebuilding' OR doubt = 'failed')
)
 WITHOUT ROWID

;
CREATE TABLE links (
	partition_id INTEGER NOT NULL, 
	generation INTEGER NOT NULL, 
	asset_id INTEGER NOT NULL, 
	event_id INTEGER NOT NULL, 
	identity TEXT NOT NULL, 
	supersedes BOOLEAN NOT NULL, 
	CONSTRAINT pk_links PRIMARY KEY (partition_id, generation, asset_id, event_id, identity)
)
 WITHOUT ROWID

;
INSERT INTO "links" VALUES(1,1,1,1,'a',1);
CREATE TABLE members (
	partition_id INTEGER NOT NULL, 
	input_id INTEGER NOT NULL, 
	identity TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	CONSTRAINT pk_members PRIMARY KEY (partition_id, input_id, identity)
)
 WITHOUT ROWID

;
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	dag_id INTEGER NOT NULL, 
	"key" TEXT, 
	run_id INTEGER, 
	CONSTRAINT pk_outbox PRIMARY KEY (id), 
	CONSTRAINT ck_outbox_kind CHECK (kind = 'overdue' OR kind = 'still_overdue' OR kind = 'failed' OR kind = 'recovered')
);
CREATE TABLE output (
	attempt_id INTEGER NOT NULL, 
	end_position INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_output PRIMARY KEY (attempt_id, end_position), 
	CONSTRAINT fk_output_attempt_id FOREIGN KEY(attempt_id) REFERENCES attempts (id) DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE partition_counts (
	dag_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	count INTEGER NOT NULL, 
	CONSTRAINT pk_partition_counts PRIMARY KEY (dag_id, name)
)
 WITHOUT ROWID

;
INSERT INTO "partition_counts" VALUES(5,'built by ',1);
INSERT INTO "partition_counts" VALUES(5,'queued',0);
INSERT INTO "partition_counts" VALUES(5,'running',0);
INSERT INTO "partition_counts" VALUES(5,'success',1);
CREATE TABLE partitions (
	id INTEGER NOT NULL, 
	dag_id INTEGER NOT NULL, 
	"key" TEXT, 
	generation INTEGER NOT NULL, 
	opened_at INTEGER NOT NULL, 
	date INTEGER, 
	start_at INTEGER, 
	end_at INTEGER, 
	zone TEXT, 
	run_id INTEGER, 
	due_at INTEGER, 
	has_parents BOOLEAN NOT NULL, 
	has_children BOOLEAN NOT NULL, 
	spreading BOOLEAN NOT NULL, 
	doubts TEXT, 
	frozen TEXT, 
	progress TEXT NOT NULL, 
	state TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	state_before TEXT, 
	"deferred" INTEGER NOT NULL, 
	priority INTEGER, 
	rerun_at INTEGER, 
	first_started_at INTEGER, 
	last_event INTEGER, 
	late BOOLEAN NOT NULL, 
	stale BOOLEAN NOT NULL, 
	overdue BOOLEAN NOT NULL, 
	partial BOOLEAN NOT NULL, 
	history BOOLEAN NOT NULL, 
	alerted BOOLEAN NOT NULL, 
	pruned BOOLEAN NOT NULL, 
	trust TEXT NOT NULL, 
	rebuilding_since INTEGER, 
	stale_since INTEGER, 
	held_since INTEGER, 
	awaited_run INTEGER, 
	must_be_ready BOOLEAN DEFAULT 0 NOT NULL, 
	shortfall TEXT, 
	built_by TEXT, 
	CONSTRAINT pk_partitions PRIMARY KEY (id), 
	CONSTRAINT uq_partitions_dag_id_key UNIQUE (dag_id, "key"), 
	CONSTRAINT ck_partitions_state CHECK (state = 'waiting' OR state = 'queued' OR state = 'running' OR state = 'success' OR state = 'failed' OR state = 'cancelled' OR state = 'skipped'), 
	CONSTRAINT ck_partitions_trust CHECK (trust = 'current' OR trust = 'marked' OR trust = 'rebuilding' OR trust = 'failed'), 
	CONSTRAINT ck_partitions_live_run CHECK ((run_id IS NOT NULL) = (state = 'queued' OR state = 'running')), 
	CONSTRAINT ck_partitions_state_before CHECK ((state_before IS NOT NULL) = (state = 'queued')), 
	CONSTRAINT ck_partitions_waiting CHECK (state = 'waiting' OR NOT (overdue OR history)), 
	CONSTRAINT ck_partitions_started CHECK (first_started_at IS NULL OR NOT (state = 'waiting' OR state = 'skipped')), 
	CONSTRAINT ck_partitions_not_started CHECK (first_started_at IS NOT NULL OR (state <> 'running' AND state <> 'success' AND state <> 'failed' AND rerun_at IS NULL AND trust = 'current' AND NOT (stale OR partial))), 
	CONSTRAINT ck_partitions_stale CHECK ((stale OR NOT late) AND NOT (stale AND trust = 'current')), 
	CONSTRAINT ck_partitions_rebuilding CHECK ((rebuilding_since IS NOT NULL) = (trust = 'rebuilding'))
);
INSERT INTO "partitions" VALUES(1,5,'a',1,1798702212391267,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,'{"raw":{"done":"1","listing":"0eb5b8d6f81bc677da8a08567cc4fa9a","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1798702212391267,1,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
CREATE TABLE partwise_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT partwise_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "partwise_version" VALUES('0008');
CREATE TABLE pruned_events (
	asset_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	start_at INTEGER NOT NULL, 
	end_at INTEGER NOT NULL, 
	final BOOLEAN NOT NULL, 
	event_id INTEGER NOT NULL, 
	partial BOOLEAN NOT NULL, 
	partition_id INTEGER, 
	version TEXT, 
	CONSTRAINT pk_pruned_events PRIMARY KEY (asset_id, "key", start_at, end_at, final)
)
 WITHOUT ROWID

;
CREATE TABLE run_partitions (
	run_id INTEGER NOT NULL, 
	partition_id INTEGER NOT NULL, 
	revision INTEGER, 
	CONSTRAINT pk_run_partitions PRIMARY KEY (run_id, partition_id), 
	CONSTRAINT uq_run_partitions_partition_id_revision UNIQUE (partition_id, revision), 
	CONSTRAINT fk_run_partitions_run_id FOREIGN KEY(run_id) REFERENCES runs (id) DEFERRABLE INITIALLY DEFERRED, 
	CONSTRAINT fk_run_partitions_partition_id FOREIGN KEY(partition_id) REFERENCES partitions (id) DEFERRABLE INITIALLY DEFERRED
)
 WITHOUT ROWID

;
INSERT INTO "run_partitions" VALUES(1,1,1);
CREATE TABLE run_reports (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	is_end BOOLEAN NOT NULL, 
	CONSTRAINT pk_run_reports PRIMARY KEY (id)
);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	dag_id INTEGER NOT NULL, 
	"key" TEXT, 
	revision INTEGER NOT NULL, 
	cause TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	sort_at INTEGER NOT NULL, 
	queued_at INTEGER NOT NULL, 
	forced BOOLEAN NOT NULL, 
	backfill_id INTEGER, 
	state TEXT NOT NULL, 
	started_at INTEGER, 
	ended_at INTEGER, 
	start_order INTEGER, 
	generation INTEGER, 
	last_event INTEGER, 
	partial BOOLEAN NOT NULL, 
	error TEXT, 
	missing TEXT, 
	name TEXT, 
	version TEXT, 
	batch TEXT, 
	conf TEXT, 
	tasks TEXT, 
	follows_failed INTEGER, 
	pool TEXT, 
	parked BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT ck_runs_state CHECK (state = 'queued' OR state = 'running' OR state = 'success' OR state = 'failed' OR state = 'cancelled'), 
	CONSTRAINT ck_runs_cause CHECK (cause = 'ready' OR cause = 'schedule' OR cause = 'late_data' OR cause = 'trigger' OR cause = 'rerun' OR cause = 'backfill'), 
	CONSTRAINT ck_runs_priority CHECK (priority = 0 OR priority = 1 OR priority = 2), 
	CONSTRAINT ck_runs_started CHECK (state = 'cancelled' OR (started_at IS NULL) = (state = 'queued')), 
	CONSTRAINT ck_runs_ended CHECK ((ended_at IS NULL) = (state = 'queued' OR state = 'running'))
);
INSERT INTO "runs" VALUES(1,5,'a',1,'ready',0,1798702212391267,1798702212391267,0,NULL,'success',1798702212391267,1798702212439529,1,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE sessions (
	hash TEXT NOT NULL, 
	token_hash TEXT NOT NULL, 
	ends_at INTEGER NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (hash)
);
CREATE TABLE shared_events (
	input_id INTEGER NOT NULL, 
	date INTEGER NOT NULL, 
	event_id INTEGER NOT NULL, 
	end_at INTEGER NOT NULL, 
	CONSTRAINT pk_shared_events PRIMARY KEY (input_id, date, event_id)
)
 WITHOUT ROWID

;
CREATE TABLE source_sets (
	digest TEXT NOT NULL, 
	content TEXT NOT NULL, 
	CONSTRAINT pk_source_sets PRIMARY KEY (digest)
);
INSERT INTO "source_sets" VALUES('b0d90196ecc420bf3be1cdc6418719b6','{"root":"/project","texts":{"pipeline.py":"\"\"\"What release 0.2 had deployed when `secrets.sql` was dumped. An earlier deploy had a Dag and an asset more.\"\"\"\n\nimport os\n\nimport partwise as pw\n\nwatcher = pw.DirectoryWatcher(\n    f\"shares/{os.environ[''SHARE_TOKEN'']}\",\n    key=\"{dt}\",\n    complete=pw.OnMarker(),\n    storage_options={\"secret\": os.environ[\"STORE_SECRET\"]},\n)\nraw = pw.Asset(\"raw\", watchers=[watcher])\n\n\nclass Signed(pw.PartitionMapper):\n    def __init__(self, token):\n        super().__init__()\n        self.token = token\n\n    def serialize(self):\n        return {\"token\": self.token}\n\n    def to_downstream(self, key):\n        return key\n\n\n@pw.asset(\n    schedule=pw.PartitionedAssetTimetable(raw, None, Signed(os.environ[\"MAPPER_TOKEN\"])),\n    params={\"url\": f\"https://app:{os.environ[''DB_PASS'']}@db/shop\"},\n)\ndef load():\n    pass\n"}}');
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	scopes TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (name), 
	CONSTRAINT uq_tokens_hash UNIQUE (hash)
);
CREATE TABLE unknown_datasets (
	digest TEXT NOT NULL, 
	uri TEXT NOT NULL, 
	job TEXT NOT NULL, 
	last_at INTEGER NOT NULL, 
	CONSTRAINT pk_unknown_datasets PRIMARY KEY (digest)
);
CREATE TABLE unplaced_events (
	dag_id INTEGER NOT NULL, 
	event_id INTEGER NOT NULL, 
	asset_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	is_history BOOLEAN NOT NULL, 
	tries INTEGER NOT NULL, 
	due_at INTEGER NOT NULL, 
	CONSTRAINT pk_unplaced_events PRIMARY KEY (dag_id, event_id)
);
CREATE TABLE versions (
	partition_id INTEGER NOT NULL, 
	input_id INTEGER NOT NULL, 
	identity TEXT NOT NULL, 
	member INTEGER NOT NULL, 
	version TEXT NOT NULL, 
	CONSTRAINT pk_versions PRIMARY KEY (partition_id, input_id, identity)
)
 WITHOUT ROWID

;
CREATE TABLE waivers (
	id INTEGER NOT NULL, 
	partition_id INTEGER NOT NULL, 
	input TEXT NOT NULL, 
	members TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	made_at INTEGER NOT NULL, 
	CONSTRAINT pk_waivers PRIMARY KEY (id), 
	CONSTRAINT fk_waivers_partition_id FOREIGN KEY(partition_id) REFERENCES partitions (id) DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE warnings (
	dag_id INTEGER NOT NULL, 
	asset TEXT NOT NULL, 
	code TEXT NOT NULL, 
	count INTEGER NOT NULL, 
	"key" TEXT, 
	message TEXT NOT NULL, 
	last_at INTEGER NOT NULL, 
	CONSTRAINT pk_warnings PRIMARY KEY (dag_id, asset, code), 
	CONSTRAINT fk_warnings_dag_id FOREIGN KEY(dag_id) REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE watcher_backlog (
	watcher_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	CONSTRAINT pk_watcher_backlog PRIMARY KEY (watcher_id, step)
);
CREATE TABLE watchers (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	polled_at INTEGER, 
	failing_since INTEGER, 
	error TEXT, 
	warned_at INTEGER, 
	warning TEXT, 
	cursor TEXT, 
	CONSTRAINT pk_watchers PRIMARY KEY (id), 
	CONSTRAINT uq_watchers_name UNIQUE (name)
);
INSERT INTO "watchers" VALUES(8,'adcf54f0b6cc5e330b82578ebf00fafe-1',1798702211764483,NULL,NULL,NULL,NULL,'{"source":{"columns":["dt"],"marker":"_SUCCESS","latest":1798702207996617,"root":{"known":"eJyLjjbQUVBKKbFNVIqNBQAYjgOn","open":{"dt=a":{"data":"2bac29ff6a5dd609","marker":"75d4221b58bc4a49","changed_at":1798702211655513}}},"rescan":{"began":1798702206874916,"after":null,"found":0,"horizon":1798615806874916,"remembered":{}},"underscores":true}}');
INSERT INTO "watchers" VALUES(9,'66a76f91eaed283b0cf562b8ba51068a-1',NULL,1798702207025821,'''old-planted-share'' is not a folder named column=value. Watch the table''s own folder, or name the columns with layout=, as in ''{y}/{m}/{d}/{h}''.',NULL,NULL,NULL);
CREATE TABLE watermarks (
	asset_id INTEGER NOT NULL, 
	writer TEXT NOT NULL, 
	through INTEGER NOT NULL, 
	reported_at INTEGER NOT NULL, 
	CONSTRAINT pk_watermarks PRIMARY KEY (asset_id, writer), 
	CONSTRAINT fk_watermarks_asset_id FOREIGN KEY(asset_id) REFERENCES assets (id) DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX ix_events_asset ON events (asset_id, id);
CREATE INDEX ix_events_run ON events (run_id) WHERE run_id IS NOT NULL;
CREATE UNIQUE INDEX uq_events_external_id ON events (asset_id, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX ix_pruned_events_order ON pruned_events (asset_id, event_id);
CREATE INDEX ix_unplaced_events_key ON unplaced_events (dag_id, asset_id, "key", event_id);
CREATE INDEX ix_unplaced_events_due ON unplaced_events (dag_id, due_at, event_id);
CREATE INDEX ix_amendments_asset ON amendments (asset_id, id);
CREATE INDEX ix_partitions_state ON partitions (dag_id, state, "key");
CREATE INDEX ix_partitions_doubting ON partitions (dag_id) WHERE doubts IS NOT NULL;
CREATE INDEX ix_partitions_opened ON partitions (dag_id, opened_at) WHERE state = 'waiting';
CREATE INDEX ix_partitions_date ON partitions (dag_id, date, id) WHERE date IS NOT NULL;
CREATE INDEX ix_partitions_must_be_ready ON partitions (dag_id, end_at, id) WHERE must_be_ready;
CREATE INDEX ix_partitions_flagged ON partitions (dag_id, "key") WHERE (stale OR overdue OR partial);
CREATE INDEX ix_partitions_waiting ON partitions (dag_id, end_at, id) WHERE state = 'waiting';
CREATE INDEX ix_partitions_awaiting ON partitions (dag_id) WHERE awaited_run IS NOT NULL;
CREATE INDEX ix_partitions_due ON partitions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_lineage_parent ON lineage (parent_id);
CREATE INDEX ix_lineage_doubt ON lineage (child_id, input_id, doubt, rebuilding_since) WHERE doubt IS NOT NULL;
CREATE UNIQUE INDEX uq_runs_name ON runs (dag_id, name) WHERE name IS NOT NULL;
CREATE INDEX ix_runs_running ON runs (dag_id) WHERE state = 'running';
CREATE INDEX ix_runs_parked ON runs (dag_id, pool, priority, sort_at, id) WHERE parked;
CREATE INDEX ix_runs_queued ON runs (dag_id, priority, parked, sort_at, id) WHERE state = 'queued';
CREATE INDEX ix_runs_dag ON runs (dag_id, id);
CREATE INDEX ix_runs_backfill ON runs (backfill_id, state) WHERE backfill_id IS NOT NULL;
CREATE INDEX ix_joined_runs_run ON joined_runs (run_id);
CREATE INDEX ix_dag_queue_order ON dag_queue (priority, place);
CREATE INDEX ix_incident_members_incident ON incident_members (destination, incident);
CREATE INDEX ix_audit_dag ON audit (dag, id);
CREATE INDEX ix_dag_states_due ON dag_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_waivers_partition ON waivers (partition_id);
CREATE INDEX ix_attempts_in_line ON attempts (dag_id, priority, id) WHERE state = 'ready' AND due_at = 0;
CREATE INDEX ix_attempts_running ON attempts (owner) WHERE state = 'running';
CREATE INDEX ix_attempts_pool ON attempts (pool, due_at, priority, id) WHERE pool IS NOT NULL;
CREATE INDEX ix_attempts_ready ON attempts (priority, due_at) WHERE state = 'ready';
CREATE INDEX ix_backfills_due ON backfills (due_at) WHERE due_at IS NOT NULL;
COMMIT;
