BEGIN TRANSACTION;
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
INSERT INTO "assets" VALUES(1,'export','{"name":"export"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(2,'daily','{"name":"daily"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(3,'watched','{"name":"watched"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(4,'dated','{"name":"dated"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(5,'joined','{"name":"joined"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(6,'by_region','{"name":"by_region"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(7,'spread','{"name":"spread"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(8,'orders','{"name":"orders"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(9,'regional','{"name":"regional"}',1,1791104400000000,NULL);
INSERT INTO "assets" VALUES(10,'weeks','{"name":"weeks"}',1,1791104400000000,NULL);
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
	CONSTRAINT pk_attempts PRIMARY KEY (id), 
	CONSTRAINT uq_attempts_run_id_task_number UNIQUE (run_id, task, number), 
	CONSTRAINT fk_attempts_run_id FOREIGN KEY(run_id) REFERENCES runs (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "attempts" VALUES(1,1,'export',1,0,1791108000000000,'success','s62G_U7zvUWRcb5yybTeeeZp',0,1791108000000000,1791108000000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(2,2,'watched',1,0,1791108000000000,'success','8x2Z2A-wxZoYnA2-OQz-eRU6',0,1791108000000000,1791108000000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(3,3,'export',1,0,1791194400000000,'success','DNirSfS4YPnAcINNnfkEgTYG',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(4,4,'watched',1,0,1791194400000000,'success','fbBxlRBUkhweKLewIdE_JD96',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(5,5,'export',1,0,1791280800000000,'success','mm6hnq-oKcAzeEPc1gYyaq1n',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(6,6,'watched',1,0,1791280800000000,'success','9BdNQYwA6srGxVXTG5UBMXY8',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(7,7,'daily',1,0,1791280800000000,'success','HErJ6R-q4N5oof5lJ3eVuk3s',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(8,8,'daily',1,0,1791280800000000,'success','atj51ODhQqbpiAOx9lfke4w-',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(9,9,'joined',1,0,1791280800000000,'success','nWZXxk6Ma_OLmkyGNiqBXPW4',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(10,10,'dated',1,0,1791280800000000,'success','kixv6ydFjCEsXK3HqGcyXjiH',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(11,11,'joined',1,0,1791280800000000,'success','vFXDFfIuwEI9o10pePajQhrM',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(12,12,'by_region',1,0,1791280800000000,'success','aWChtoIkJB723Tphu9-9a8Wj',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(13,13,'spread',1,0,1791280800000000,'success','VdIlYPOGa0LLH9xoN8OglATc',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(14,14,'spread',1,0,1791280800000000,'success','mhSXxv5qAEP8XwKy8EzK7Wi_',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(15,15,'spread',1,0,1791280800000000,'success','DjtcAcnwthRDMdHOgntfoAdJ',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(16,16,'spread',1,0,1791280800000000,'success','S7uNYe3rPkXczD72I3h5sjhO',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(17,17,'spread',1,0,1791280800000000,'success','MFPjAFJe8m7SXvtyZVtKB7jK',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(18,18,'spread',1,0,1791280800000000,'success','juxXap8juu4rLkZTSao2ykGc',0,1791280800000000,1791280800000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(19,19,'spread',1,0,1791280800000000,'success','mhqZ-nOCxeB8udRcbRfq_WzX',0,1791280800000000,1791280800000000,0,NULL,NULL);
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
	CONSTRAINT pk_counters PRIMARY KEY (id)
);
INSERT INTO "counters" VALUES(1,45,1,0,28,23,19,19,19,17);
CREATE TABLE dag_states (
	id INTEGER NOT NULL, 
	paused BOOLEAN NOT NULL, 
	generation INTEGER NOT NULL, 
	feeds TEXT NOT NULL, 
	replay TEXT, 
	clock_since INTEGER, 
	tick_at INTEGER, 
	due_at INTEGER, 
	CONSTRAINT pk_dag_states PRIMARY KEY (id), 
	CONSTRAINT fk_dag_states_id FOREIGN KEY(id) REFERENCES dags (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "dag_states" VALUES(11,0,1,'{}',NULL,NULL,1791367200000000,1791367200000000);
INSERT INTO "dag_states" VALUES(12,0,1,'{"orders":{"earliest":1791000000000000}}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(13,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(14,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(15,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(16,0,1,'{"regional":{"earliest":1791086400000000}}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(17,0,1,'{}',NULL,NULL,NULL,NULL);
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
INSERT INTO "dags" VALUES(11,'export','{"file":null,"line":null,"id":"export","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"cron","expression":"0 6 * * *","timezone":"America/New_York","key_format":"%Y-%m-%d","run_offset":-1,"run_immediately":false},"tasks":[{"id":"export","upstream":[],"reads":[],"outlets":["export"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','4e95febb742f22cb8f4e66eb27b53bc8',NULL,'[]',1);
INSERT INTO "dags" VALUES(12,'daily','{"file":null,"line":null,"id":"daily","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"orders","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"orders":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"America/New_York","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}}},"tasks":[{"id":"daily","upstream":[],"reads":[],"outlets":["daily"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','6cd1022ab224db552f6efa53529f7533',NULL,'[]',1);
INSERT INTO "dags" VALUES(13,'watched','{"file":null,"line":null,"id":"watched","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"export","on_late":{"type":"Rerun","options":{"delay":30.0}},"overdue_after":43200000000,"inputs":{"export":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"watched","upstream":[],"reads":[],"outlets":["watched"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','e952b632aecbc1743a04e92dfdfbdfea',NULL,'[]',1);
INSERT INTO "dags" VALUES(14,'dated','{"file":null,"line":null,"id":"dated","tags":[],"start_date":1791072000000000,"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"daily","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"daily":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"dated","upstream":[],"reads":[],"outlets":["dated"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','a64999dca8c89491de29ef29b924cc47',NULL,'[]',1);
INSERT INTO "dags" VALUES(15,'joined','{"file":null,"line":null,"id":"joined","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"all":["daily","export"]},"on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"daily":{"type":"IdentityMapper","options":{}},"export":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"joined","upstream":[],"reads":[],"outlets":["joined"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','11490a712f21c4030bf95e6dc46ad630',NULL,'[]',1);
INSERT INTO "dags" VALUES(16,'by_region','{"file":null,"line":null,"id":"by_region","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"regional","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"regional":{"type":"ProductMapper","options":{"delimiter":"|","mappers":[{"type":"IdentityMapper","options":{}},{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"America/New_York","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}]}}}},"tasks":[{"id":"by_region","upstream":[],"reads":[],"outlets":["by_region"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','228f8318d3eb29b89619df698b02d2da',NULL,'[]',1);
INSERT INTO "dags" VALUES(17,'spread','{"file":null,"line":null,"id":"spread","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"weeks","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"weeks":{"type":"FanOutMapper","options":{"upstream_mapper":{"type":"StartOfWeekMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d (W%V)"}},"window":{"type":"WeekWindow","options":{"direction":"forward"}},"downstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}}}}}},"tasks":[{"id":"spread","upstream":[],"reads":[],"outlets":["spread"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','97c9049a02ade6c6cf874abb9af6905c',NULL,'[]',1);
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
	asset_watermark INTEGER, 
	history BOOLEAN NOT NULL, 
	CONSTRAINT pk_events PRIMARY KEY (id)
);
INSERT INTO "events" VALUES(1,1,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791108000000000,1,NULL,0);
INSERT INTO "events" VALUES(2,3,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791108000000000,2,NULL,0);
INSERT INTO "events" VALUES(3,1,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,3,NULL,0);
INSERT INTO "events" VALUES(4,3,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,4,NULL,0);
INSERT INTO "events" VALUES(5,1,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,5,NULL,0);
INSERT INTO "events" VALUES(6,3,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,6,NULL,0);
INSERT INTO "events" VALUES(7,8,'2026-10-03T00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(8,8,'2026-10-03T12:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(9,8,'2026-10-04T00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(10,8,'2026-10-04T12:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(11,8,'2026-10-05T00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(12,2,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,7,NULL,0);
INSERT INTO "events" VALUES(13,2,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,8,NULL,0);
INSERT INTO "events" VALUES(14,5,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,9,NULL,0);
INSERT INTO "events" VALUES(15,4,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,10,NULL,0);
INSERT INTO "events" VALUES(16,5,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,11,NULL,0);
INSERT INTO "events" VALUES(17,9,'eu|2026-10-04T00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(18,9,'eu|2026-10-04T12:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(19,9,'us|2026-10-04T00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(20,6,'eu|2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,12,NULL,0);
INSERT INTO "events" VALUES(21,10,'2026-09-28T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
INSERT INTO "events" VALUES(22,7,'2026-09-28',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,13,NULL,0);
INSERT INTO "events" VALUES(23,7,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,14,NULL,0);
INSERT INTO "events" VALUES(24,7,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,15,NULL,0);
INSERT INTO "events" VALUES(25,7,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,16,NULL,0);
INSERT INTO "events" VALUES(26,7,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,17,NULL,0);
INSERT INTO "events" VALUES(27,7,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,18,NULL,0);
INSERT INTO "events" VALUES(28,7,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,19,NULL,0);
CREATE TABLE files (
	path TEXT NOT NULL, 
	document TEXT, 
	sources TEXT, 
	error TEXT, 
	CONSTRAINT pk_files PRIMARY KEY (path)
);
INSERT INTO "files" VALUES('','{"format":1,"assets":[{"name":"export"},{"name":"daily"},{"name":"watched"},{"name":"dated"},{"name":"joined"},{"name":"by_region"},{"name":"spread"},{"name":"orders"},{"name":"regional"},{"name":"weeks"}],"dags":[{"file":null,"line":null,"id":"export","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"cron","expression":"0 6 * * *","timezone":"America/New_York","key_format":"%Y-%m-%d","run_offset":-1,"run_immediately":false},"tasks":[{"id":"export","upstream":[],"reads":[],"outlets":[{"name":"export"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"daily","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"orders"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"America/New_York","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"daily","upstream":[],"reads":[],"outlets":[{"name":"daily"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"watched","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"export"},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}},"overdue_after":43200000000},"tasks":[{"id":"watched","upstream":[],"reads":[],"outlets":[{"name":"watched"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"dated","tags":[],"start_date":1791072000000000,"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"daily"},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"dated","upstream":[],"reads":[],"outlets":[{"name":"dated"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"joined","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"all":[{"name":"daily"},{"name":"export"}]},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"joined","upstream":[],"reads":[],"outlets":[{"name":"joined"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"by_region","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"regional"},"default_mapper":{"type":"ProductMapper","options":{"delimiter":"|","mappers":[{"type":"IdentityMapper","options":{}},{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"America/New_York","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}]}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"by_region","upstream":[],"reads":[],"outlets":[{"name":"by_region"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"spread","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"weeks"},"default_mapper":{"type":"FanOutMapper","options":{"upstream_mapper":{"type":"StartOfWeekMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d (W%V)"}},"window":{"type":"WeekWindow","options":{"direction":"forward"}},"downstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"spread","upstream":[],"reads":[],"outlets":[{"name":"spread"}],"inlets":[],"retries":0,"retry_delay":300000000}]}]}',NULL,NULL);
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
INSERT INTO "links" VALUES(2,1,1,1,'2026-10-03',1);
INSERT INTO "links" VALUES(3,1,1,1,'2026-10-03',1);
INSERT INTO "links" VALUES(3,1,2,12,'2026-10-03',1);
INSERT INTO "links" VALUES(5,1,1,3,'2026-10-04',1);
INSERT INTO "links" VALUES(6,1,1,3,'2026-10-04',1);
INSERT INTO "links" VALUES(6,1,2,13,'2026-10-04',1);
INSERT INTO "links" VALUES(8,1,1,5,'2026-10-05',1);
INSERT INTO "links" VALUES(9,1,1,5,'2026-10-05',1);
INSERT INTO "links" VALUES(10,1,8,7,'1791000000000000',1);
INSERT INTO "links" VALUES(10,1,8,8,'1791043200000000',1);
INSERT INTO "links" VALUES(11,1,8,9,'1791086400000000',1);
INSERT INTO "links" VALUES(11,1,8,10,'1791129600000000',1);
INSERT INTO "links" VALUES(12,1,8,11,'1791172800000000',1);
INSERT INTO "links" VALUES(13,1,2,12,'2026-10-03',1);
INSERT INTO "links" VALUES(14,1,2,13,'2026-10-04',1);
INSERT INTO "links" VALUES(15,1,9,17,'eu|1791086400000000',1);
INSERT INTO "links" VALUES(15,1,9,18,'eu|1791129600000000',1);
INSERT INTO "links" VALUES(16,1,9,19,'us|1791086400000000',1);
INSERT INTO "links" VALUES(17,1,10,21,'1790553600000000',1);
INSERT INTO "links" VALUES(18,1,10,21,'1790553600000000',1);
INSERT INTO "links" VALUES(19,1,10,21,'1790553600000000',1);
INSERT INTO "links" VALUES(20,1,10,21,'1790553600000000',1);
INSERT INTO "links" VALUES(21,1,10,21,'1790553600000000',1);
INSERT INTO "links" VALUES(22,1,10,21,'1790553600000000',1);
INSERT INTO "links" VALUES(23,1,10,21,'1790553600000000',1);
CREATE TABLE members (
	partition_id INTEGER NOT NULL, 
	asset_id INTEGER NOT NULL, 
	identity TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	CONSTRAINT pk_members PRIMARY KEY (partition_id, asset_id, identity)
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
	CONSTRAINT pk_outbox PRIMARY KEY (id)
);
CREATE TABLE output (
	attempt_id INTEGER NOT NULL, 
	end_position INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_output PRIMARY KEY (attempt_id, end_position), 
	CONSTRAINT fk_output_attempt_id FOREIGN KEY(attempt_id) REFERENCES attempts (id) DEFERRABLE INITIALLY DEFERRED
);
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
	state TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	due_at INTEGER, 
	rerun_at INTEGER, 
	first_started_at INTEGER, 
	stale BOOLEAN NOT NULL, 
	overdue BOOLEAN NOT NULL, 
	partial BOOLEAN NOT NULL, 
	history BOOLEAN NOT NULL, 
	alerted BOOLEAN NOT NULL, 
	pruned BOOLEAN NOT NULL, 
	background BOOLEAN NOT NULL, 
	frozen TEXT, 
	progress TEXT NOT NULL, 
	CONSTRAINT pk_partitions PRIMARY KEY (id), 
	CONSTRAINT uq_partitions_dag_id_key UNIQUE (dag_id, "key")
);
INSERT INTO "partitions" VALUES(1,11,'2026-10-03',1,1791108000000000,1791021600000000,1791021600000000,1791108000000000,'America/New_York','success',1,NULL,NULL,1791108000000000,0,0,0,0,0,0,0,NULL,'{}');
INSERT INTO "partitions" VALUES(2,13,'2026-10-03',1,1791108000000000,1791021600000000,1791021600000000,1791108000000000,'America/New_York','success',1,NULL,NULL,1791108000000000,0,0,0,0,0,0,0,NULL,'{"export":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(3,15,'2026-10-03',1,1791108000000000,1791000000000000,1791000000000000,1791086400000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"export":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(4,11,'2026-10-04',1,1791194400000000,1791108000000000,1791108000000000,1791194400000000,'America/New_York','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{}');
INSERT INTO "partitions" VALUES(5,13,'2026-10-04',1,1791194400000000,1791108000000000,1791108000000000,1791194400000000,'America/New_York','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"export":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(6,15,'2026-10-04',1,1791194400000000,1791086400000000,1791086400000000,1791172800000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"export":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(7,11,'2026-10-05',1,1791280800000000,1791194400000000,1791194400000000,1791280800000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{}');
INSERT INTO "partitions" VALUES(8,13,'2026-10-05',1,1791280800000000,1791194400000000,1791194400000000,1791280800000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"export":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(9,15,'2026-10-05',1,1791280800000000,1791172800000000,1791172800000000,1791259200000000,'America/New_York','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"counts":[0,0,1]},"export":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(10,12,'2026-10-03',1,1791280800000000,1791000000000000,1791000000000000,1791086400000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(11,12,'2026-10-04',1,1791280800000000,1791086400000000,1791086400000000,1791172800000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(12,12,'2026-10-05',1,1791280800000000,1791172800000000,1791172800000000,1791259200000000,'America/New_York','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(13,14,'2026-10-03',1,1791280800000000,1791000000000000,1791000000000000,1791086400000000,'America/New_York','skipped',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(14,14,'2026-10-04',1,1791280800000000,1791086400000000,1791086400000000,1791172800000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(15,16,'eu|2026-10-04',1,1791280800000000,1791086400000000,1791086400000000,1791172800000000,'America/New_York','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"regional":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(16,16,'us|2026-10-04',1,1791280800000000,1791086400000000,1791086400000000,1791172800000000,'America/New_York','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"regional":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(17,17,'2026-09-28',1,1791280800000000,1790553600000000,1790553600000000,1790640000000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(18,17,'2026-09-29',1,1791280800000000,1790640000000000,1790640000000000,1790726400000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(19,17,'2026-09-30',1,1791280800000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(20,17,'2026-10-01',1,1791280800000000,1790812800000000,1790812800000000,1790899200000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(21,17,'2026-10-02',1,1791280800000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(22,17,'2026-10-03',1,1791280800000000,1790985600000000,1790985600000000,1791072000000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(23,17,'2026-10-04',1,1791280800000000,1791072000000000,1791072000000000,1791158400000000,'UTC','success',1,NULL,NULL,1791280800000000,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,1]}}');
CREATE TABLE partwise_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT partwise_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "partwise_version" VALUES('0001');
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	dag_id INTEGER NOT NULL, 
	partition_id INTEGER, 
	"key" TEXT, 
	revision INTEGER NOT NULL, 
	cause TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	sort_at INTEGER NOT NULL, 
	queued_at INTEGER NOT NULL, 
	backfill_id INTEGER, 
	state_before TEXT, 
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
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT uq_runs_partition_id_revision UNIQUE (partition_id, revision), 
	CONSTRAINT fk_runs_partition_id FOREIGN KEY(partition_id) REFERENCES partitions (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "runs" VALUES(1,11,1,'2026-10-03',1,'schedule',0,1791021600000000,1791108000000000,NULL,'waiting','success',1791108000000000,1791108000000000,1,1,0,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(2,13,2,'2026-10-03',1,'ready',0,1791021600000000,1791108000000000,NULL,'waiting','success',1791108000000000,1791108000000000,2,1,1,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(3,11,4,'2026-10-04',1,'schedule',0,1791108000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,3,1,2,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(4,13,5,'2026-10-04',1,'ready',0,1791108000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,4,1,3,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(5,11,7,'2026-10-05',1,'schedule',0,1791194400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,5,1,4,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(6,13,8,'2026-10-05',1,'ready',0,1791194400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,6,1,5,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(7,12,10,'2026-10-03',1,'ready',0,1791000000000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,7,1,11,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(8,12,11,'2026-10-04',1,'ready',0,1791086400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,8,1,12,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(9,15,3,'2026-10-03',1,'ready',0,1791000000000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,9,1,13,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(10,14,14,'2026-10-04',1,'ready',0,1791086400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,10,1,14,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(11,15,6,'2026-10-04',1,'ready',0,1791086400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,11,1,15,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(12,16,15,'eu|2026-10-04',1,'ready',0,1791086400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,12,1,19,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(13,17,17,'2026-09-28',1,'ready',0,1790553600000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,13,1,21,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(14,17,18,'2026-09-29',1,'ready',0,1790640000000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,14,1,22,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(15,17,19,'2026-09-30',1,'ready',0,1790726400000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,15,1,23,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(16,17,20,'2026-10-01',1,'ready',0,1790812800000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,16,1,24,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(17,17,21,'2026-10-02',1,'ready',0,1790899200000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,17,1,25,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(18,17,22,'2026-10-03',1,'ready',0,1790985600000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,18,1,26,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(19,17,23,'2026-10-04',1,'ready',0,1791072000000000,1791280800000000,NULL,'waiting','success',1791280800000000,1791280800000000,19,1,27,0,NULL,NULL,NULL);
CREATE TABLE source_sets (
	digest TEXT NOT NULL, 
	content TEXT NOT NULL, 
	CONSTRAINT pk_source_sets PRIMARY KEY (digest)
);
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	scopes TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (name), 
	CONSTRAINT uq_tokens_hash UNIQUE (hash)
);
CREATE TABLE turns (
	dag_id INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	turn INTEGER NOT NULL, 
	CONSTRAINT pk_turns PRIMARY KEY (dag_id, priority)
);
CREATE TABLE waivers (
	id INTEGER NOT NULL, 
	partition_id INTEGER NOT NULL, 
	asset TEXT NOT NULL, 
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
CREATE INDEX ix_partitions_flagged ON partitions (dag_id, "key") WHERE (stale OR overdue OR partial);
CREATE INDEX ix_partitions_date ON partitions (dag_id, date, id) WHERE date IS NOT NULL;
CREATE INDEX ix_partitions_waiting ON partitions (dag_id, end_at, id) WHERE state = 'waiting';
CREATE INDEX ix_partitions_due ON partitions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_partitions_state ON partitions (dag_id, state, "key");
CREATE INDEX ix_turns_order ON turns (priority, turn);
CREATE INDEX ix_audit_dag ON audit (dag, id);
CREATE INDEX ix_dag_states_due ON dag_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_waivers_partition ON waivers (partition_id);
CREATE UNIQUE INDEX uq_runs_live ON runs (partition_id) WHERE state IN ('queued', 'running');
CREATE INDEX ix_runs_queued ON runs (dag_id, priority, sort_at, id) WHERE state = 'queued';
CREATE INDEX ix_runs_backfill ON runs (backfill_id, state) WHERE backfill_id IS NOT NULL;
CREATE INDEX ix_runs_dag ON runs (dag_id, id);
CREATE INDEX ix_runs_running ON runs (dag_id) WHERE state = 'running';
CREATE UNIQUE INDEX uq_runs_name ON runs (dag_id, name) WHERE name IS NOT NULL;
CREATE INDEX ix_backfills_due ON backfills (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_attempts_ready ON attempts (priority, due_at) WHERE state = 'ready';
CREATE INDEX ix_attempts_running ON attempts (owner) WHERE state = 'running';
COMMIT;
