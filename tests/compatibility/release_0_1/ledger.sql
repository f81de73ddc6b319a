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
INSERT INTO "assets" VALUES(1,'orders','{"name":"orders","uri":"s3://lake/orders","writers":["a","b"]}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(2,'loaded','{"name":"loaded"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(3,'files','{"name":"files","watchers":[{"kind":"directory","location":"files","key":"{dt}","complete":{"on":"marker","name":"_SUCCESS"},"every":10000000,"lookback":86400000000}]}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(4,'tenants','{"name":"tenants"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(5,'hourly','{"name":"hourly"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(6,'daily','{"name":"daily"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(7,'gather','{"name":"gather"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(8,'upper','{"name":"upper"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(9,'weeks','{"name":"weeks"}',1,1798224539524702,NULL);
INSERT INTO "assets" VALUES(10,'spread','{"name":"spread"}',1,1798224539524702,NULL);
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
INSERT INTO "attempts" VALUES(1,1,'count',1,0,1798224539587448,'success','ZOe8idyVOt4WBYSOCzrz8iVR',1514613394,1798224539587448,1798224539822072,23,NULL,NULL);
INSERT INTO "attempts" VALUES(2,2,'count',1,0,1798224539587448,'success','zMO4LW03SepJH-GzplFYj_Ei',1514613394,1798224539587448,1798224539822072,14,NULL,NULL);
INSERT INTO "attempts" VALUES(3,3,'tenants',1,0,1798224539587448,'success','iB1JApuPxs81wZjS1PQhTcuG',1514613394,1798224539587448,1798224539814515,0,NULL,NULL);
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
INSERT INTO "audit" VALUES(19,1798224539579111,'operator','trigger','tenants',NULL,'{"run":3,"force":false}');
INSERT INTO "audit" VALUES(21,1798224540505259,'operator','waive','hourly','2024-05-06T10','{"asset":"orders","count":1,"members":["2024-05-06T10:40:00"],"reason":"lost upstream"}');
INSERT INTO "audit" VALUES(22,1798224541106815,'operator','pause','spread',NULL,'{}');
INSERT INTO "audit" VALUES(24,1798224541689279,'operator','backfill','hourly',NULL,'{"backfill":23,"keys":["2024-05-06T08"],"which":"all","force":false}');
INSERT INTO "audit" VALUES(25,1798224542252375,'operator','create token',NULL,NULL,'{"name":"producer","scopes":["emit"]}');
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
INSERT INTO "backfills" VALUES(23,12,'{"which":"all","force":false,"keys":["2024-05-06T08"]}',1798224541689279,NULL,NULL,'planned',0);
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
INSERT INTO "counters" VALUES(1,12,1,0,12,13,4,3,3,25);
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
INSERT INTO "dag_states" VALUES(11,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(12,0,1,'{"orders":{"floor":1714982400000000,"opened":1714986000000000,"swept":1714986000000000,"through":1714986000000000}}',NULL,1798224539524702,1798225200000000,1798225200000000);
INSERT INTO "dag_states" VALUES(13,0,1,'{"hourly":{"earliest":1714968000000000}}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(14,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(15,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(16,1,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(17,0,1,'{}',NULL,NULL,7258201200000000,7258201200000000);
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
INSERT INTO "dags" VALUES(11,'tenants','{"file":"pipeline.py","line":24,"id":"tenants","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"manual","partitioned_at_runtime":true},"tasks":[{"id":"tenants","upstream":[],"reads":[],"outlets":["tenants"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','1dcd2e53c206dc1448812e298f5dfc6f','cc48c7c280250ae4bf280812a77eb078','[]',1);
INSERT INTO "dags" VALUES(12,'hourly','{"file":"pipeline.py","line":31,"id":"hourly","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"orders","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"orders":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfHourMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%dT%H"}},"window":{"type":"HourWindow","options":{"direction":"forward","step":1200}},"wait_policy":{"type":"AnyPolicy","options":{"policies":[{"type":"WaitForAll","options":{}},{"type":"AllPolicies","options":{"policies":[{"type":"MinimumCount","options":{"n":2}},{"type":"After","options":{"delay":3110400000.0}}]}}]}}}}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":["hourly"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','e6c1d35231eb807ef9684fc647d03558','cc48c7c280250ae4bf280812a77eb078','[]',1);
INSERT INTO "dags" VALUES(13,'daily','{"file":"pipeline.py","line":35,"id":"daily","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"hourly","on_late":{"type":"MarkStale","options":{}},"inputs":{"hourly":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"America/New_York","output_format":"%Y-%m-%d","input_timezone":"UTC"}},"window":{"type":"DayWindow","options":{"direction":"forward"}}}}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":["daily"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','ea7cce1aa90555ed3620fe79087ce700','cc48c7c280250ae4bf280812a77eb078','[]',1);
INSERT INTO "dags" VALUES(14,'gather','{"file":"pipeline.py","line":36,"id":"gather","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"loaded","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"loaded":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"FixedKeyMapper","options":{"downstream_key":"all"}},"window":{"type":"RuntimeWindow","options":{"declared_by":"tenants"}}}}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":["gather"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','bc0746c0f419ba3e4106c1a38049f4d2','cc48c7c280250ae4bf280812a77eb078','[]',1);
INSERT INTO "dags" VALUES(15,'upper','{"file":"pipeline.py","line":37,"id":"upper","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"any":["loaded","files"]},"on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"loaded":{"type":"ChainMapper","options":{"mappers":[{"type":"AllowedKeyMapper","options":{"allowed_keys":["acme","bolt"]}},{"type":"pipeline:Upper","options":{},"code":"c51015cb492c5796"}]}},"files":{"type":"ChainMapper","options":{"mappers":[{"type":"AllowedKeyMapper","options":{"allowed_keys":["acme","bolt"]}},{"type":"pipeline:Upper","options":{},"code":"c51015cb492c5796"}]}}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":["upper"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','7e7a1510872d5134bf342996ddff548e','cc48c7c280250ae4bf280812a77eb078','[]',1);
INSERT INTO "dags" VALUES(16,'spread','{"file":"pipeline.py","line":40,"id":"spread","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"weeks","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"weeks":{"type":"ProductMapper","options":{"delimiter":"|","mappers":[{"type":"RollupMapper","options":{"upstream_mapper":{"type":"FixedKeyMapper","options":{"downstream_key":"all"}},"window":{"type":"SegmentWindow","options":{"segments":["eu","us"]}}}},{"type":"FanOutMapper","options":{"upstream_mapper":{"type":"StartOfWeekMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d (W%V)"}},"window":{"type":"WeekWindow","options":{"direction":"backward"}},"downstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}}}}]}}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":["spread"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','cabd53b03908aba209bb7f770bc37c74','cc48c7c280250ae4bf280812a77eb078','[]',1);
INSERT INTO "dags" VALUES(17,'nightly','{"file":"pipeline.py","line":43,"id":"nightly","tags":[],"start_date":7258118400000000,"catchup":false,"max_active_runs":16,"schedule":{"kind":"cron","expression":"0 0 * * *","timezone":"Europe/Berlin","key_format":"%Y-%m-%dT%H:%M:%S","run_offset":-1,"run_immediately":false},"tasks":[{"id":"first","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000},{"id":"second","upstream":["first"],"reads":["first"],"outlets":[],"inlets":[],"retries":2,"retry_delay":300000000}],"format":1}','3eaf94821028fb92ba402f763359f4f6','cc48c7c280250ae4bf280812a77eb078','[]',1);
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
INSERT INTO "events" VALUES(1,1,'2024-05-06T08:00',NULL,NULL,1,NULL,NULL,'bdbabe191b6ff5eebf19aec8-1','{"rows":"3"}',0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(2,1,NULL,NULL,NULL,1,1714986000000000,'a','10e556d7c5f4f5f19d898673-1',NULL,0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(3,1,NULL,NULL,NULL,1,1714986600000000,'b','62bb3ebb7bf8bf741fdfe91c-1',NULL,0,1798224539568159,NULL,1714986000000000,0);
INSERT INTO "events" VALUES(4,1,'2024-05-06T10:00',NULL,NULL,1,NULL,NULL,'8a79deb4f9c28260ff98f89e-1','{"rows":"5"}',0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(5,1,NULL,1714990800000000,1714991400000000,1,NULL,NULL,'8e9a146bb5dd2e7fcf07f5c9-1',NULL,0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(6,1,'teatime',NULL,NULL,1,NULL,NULL,'decdb2bab91aa317b3d24536-1',NULL,0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(7,2,'acme',NULL,NULL,1,NULL,NULL,'a46c02a9f7dde2426a98a1af-1',NULL,0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(8,9,'eu|2024-05-06',NULL,NULL,1,NULL,NULL,'c7b804e2fc71a3db01e42691-1',NULL,0,1798224539568159,NULL,NULL,0);
INSERT INTO "events" VALUES(9,4,'acme',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1798224539814515,3,NULL,0);
INSERT INTO "events" VALUES(10,4,'bolt',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1798224539814515,3,NULL,0);
INSERT INTO "events" VALUES(11,5,'2024-05-06T08',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1798224539822072,1,NULL,0);
INSERT INTO "events" VALUES(12,8,'ACME',NULL,NULL,1,NULL,NULL,NULL,NULL,1,1798224539822072,2,NULL,0);
CREATE TABLE files (
	path TEXT NOT NULL, 
	document TEXT, 
	sources TEXT, 
	error TEXT, 
	CONSTRAINT pk_files PRIMARY KEY (path)
);
INSERT INTO "files" VALUES('pipeline.py','{"format":1,"assets":[{"name":"orders","uri":"s3://lake/orders","writers":["a","b"]},{"name":"loaded"},{"name":"files","watchers":[{"kind":"directory","location":"files","key":"{dt}","complete":{"on":"marker","name":"_SUCCESS"},"every":10000000,"lookback":86400000000}]},{"name":"tenants"},{"name":"hourly"},{"name":"daily"},{"name":"gather"},{"name":"upper"},{"name":"weeks"},{"name":"spread"}],"dags":[{"file":"pipeline.py","line":24,"id":"tenants","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"manual","partitioned_at_runtime":true},"tasks":[{"id":"tenants","upstream":[],"reads":[],"outlets":[{"name":"tenants"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":"pipeline.py","line":31,"id":"hourly","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"orders"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfHourMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%dT%H"}},"window":{"type":"HourWindow","options":{"direction":"forward","step":1200}},"wait_policy":{"type":"AnyPolicy","options":{"policies":[{"type":"WaitForAll","options":{}},{"type":"AllPolicies","options":{"policies":[{"type":"MinimumCount","options":{"n":2}},{"type":"After","options":{"delay":3110400000.0}}]}}]}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":[{"name":"hourly"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":"pipeline.py","line":35,"id":"daily","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"hourly"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"America/New_York","output_format":"%Y-%m-%d","input_timezone":"UTC"}},"window":{"type":"DayWindow","options":{"direction":"forward"}}}},"mappers":[],"on_late":{"type":"MarkStale","options":{}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":[{"name":"daily"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":"pipeline.py","line":36,"id":"gather","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"loaded"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"FixedKeyMapper","options":{"downstream_key":"all"}},"window":{"type":"RuntimeWindow","options":{"declared_by":"tenants"}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":[{"name":"gather"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":"pipeline.py","line":37,"id":"upper","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"any":[{"name":"loaded"},{"name":"files"}]},"default_mapper":{"type":"ChainMapper","options":{"mappers":[{"type":"AllowedKeyMapper","options":{"allowed_keys":["acme","bolt"]}},{"type":"pipeline:Upper","options":{},"code":"c51015cb492c5796"}]}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":[{"name":"upper"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":"pipeline.py","line":40,"id":"spread","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"weeks"},"default_mapper":{"type":"ProductMapper","options":{"delimiter":"|","mappers":[{"type":"RollupMapper","options":{"upstream_mapper":{"type":"FixedKeyMapper","options":{"downstream_key":"all"}},"window":{"type":"SegmentWindow","options":{"segments":["eu","us"]}}}},{"type":"FanOutMapper","options":{"upstream_mapper":{"type":"StartOfWeekMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d (W%V)"}},"window":{"type":"WeekWindow","options":{"direction":"backward"}},"downstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}}}}]}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"count","upstream":[],"reads":[],"outlets":[{"name":"spread"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":"pipeline.py","line":43,"id":"nightly","tags":[],"start_date":7258118400000000,"catchup":false,"max_active_runs":16,"schedule":{"kind":"cron","expression":"0 0 * * *","timezone":"Europe/Berlin","key_format":"%Y-%m-%dT%H:%M:%S","run_offset":-1,"run_immediately":false},"tasks":[{"id":"first","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000},{"id":"second","upstream":["first"],"reads":["first"],"outlets":[],"inlets":[],"retries":2,"retry_delay":300000000}]}]}','cc48c7c280250ae4bf280812a77eb078',NULL);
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
INSERT INTO "links" VALUES(2,1,1,1,'1714982400000000',1);
INSERT INTO "links" VALUES(3,1,1,4,'1714989600000000',1);
INSERT INTO "links" VALUES(3,1,1,5,'',0);
INSERT INTO "links" VALUES(4,1,2,7,'acme',1);
INSERT INTO "links" VALUES(5,1,2,7,'acme',1);
INSERT INTO "links" VALUES(6,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(7,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(8,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(9,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(10,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(11,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(12,1,9,8,'eu|1714953600000000',1);
INSERT INTO "links" VALUES(13,1,5,11,'1714982400000000',1);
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
INSERT INTO "members" VALUES(4,2,'acme',0,'acme');
INSERT INTO "members" VALUES(4,2,'bolt',1,'bolt');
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
INSERT INTO "output" VALUES(2,14,X'41434D452031206576656E74730A');
INSERT INTO "output" VALUES(1,23,X'323032342D30352D30365430382031206576656E74730A');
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
INSERT INTO "partitions" VALUES(1,12,'2026-12-25T18',1,1798224539524702,1798221600000000,1798221600000000,1798225200000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"counts":[0,0,3]}}');
INSERT INTO "partitions" VALUES(2,12,'2024-05-06T08',1,1798224539568159,1714982400000000,1714982400000000,1714986000000000,'UTC','queued',2,NULL,NULL,1798224539587448,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,2,3]}}');
INSERT INTO "partitions" VALUES(3,12,'2024-05-06T10',1,1798224539568159,1714989600000000,1714989600000000,1714993200000000,'UTC','waiting',0,4825393200000000,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"5","differs":"6","pieces":[[0,[[1714990800000000,1714991400000000]]]],"counts":[1,1,3]}}');
INSERT INTO "partitions" VALUES(4,14,'all',1,1798224539568159,NULL,NULL,NULL,NULL,'waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"loaded":{"done":"1","declared":"3","numbered":2,"counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(5,15,'ACME',1,1798224539568159,NULL,NULL,NULL,NULL,'success',1,NULL,NULL,1798224539587448,0,0,1,0,0,0,0,NULL,'{"loaded":{"done":"1","counts":[1,0,1]},"files":{"counts":[0,0,1],"missing":["ACME"]}}');
INSERT INTO "partitions" VALUES(6,16,'all|2024-04-30',1,1798224539568159,1714435200000000,1714435200000000,1714521600000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(7,16,'all|2024-05-01',1,1798224539568159,1714521600000000,1714521600000000,1714608000000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(8,16,'all|2024-05-02',1,1798224539568159,1714608000000000,1714608000000000,1714694400000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(9,16,'all|2024-05-03',1,1798224539568159,1714694400000000,1714694400000000,1714780800000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(10,16,'all|2024-05-04',1,1798224539568159,1714780800000000,1714780800000000,1714867200000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(11,16,'all|2024-05-05',1,1798224539568159,1714867200000000,1714867200000000,1714953600000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(12,16,'all|2024-05-06',1,1798224539568159,1714953600000000,1714953600000000,1715040000000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"weeks":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(13,13,'2024-05-06',1,1798224539822072,1714968000000000,1714968000000000,1715054400000000,'America/New_York','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"hourly":{"done":"10","counts":[1,0,24]}}');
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
INSERT INTO "runs" VALUES(1,12,2,'2024-05-06T08',1,'ready',0,1714982400000000,1798224539568159,NULL,'waiting','success',1798224539587448,1798224539822072,1,1,8,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(2,15,5,'ACME',1,'ready',0,1798224539568159,1798224539568159,NULL,'waiting','success',1798224539587448,1798224539822072,2,1,8,1,NULL,'{"files":["ACME"]}',NULL);
INSERT INTO "runs" VALUES(3,11,NULL,NULL,1,'trigger',0,1798224539579111,1798224539579111,NULL,NULL,'success',1798224539587448,1798224539814515,3,NULL,8,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(4,12,2,'2024-05-06T08',2,'backfill',1,1714982400000000,1798224541689279,23,'success','queued',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
CREATE TABLE source_sets (
	digest TEXT NOT NULL, 
	content TEXT NOT NULL, 
	CONSTRAINT pk_source_sets PRIMARY KEY (digest)
);
INSERT INTO "source_sets" VALUES('cc48c7c280250ae4bf280812a77eb078','{"root":"/srv/partwise","texts":{"pipeline.py":"\"\"\"What ledger.sql was deployed with. It uses each kind of thing that is serialized.\"\"\"\n\nfrom datetime import UTC, datetime, timedelta\n\nimport partwise as pw\n\norders, loaded = pw.Asset(\"orders\", \"s3://lake/orders\", writers=[\"a\", \"b\"]), pw.Asset(\"loaded\")\nfiles = pw.Asset(\"files\", watchers=[pw.DirectoryWatcher(\"files\", key=\"{dt}\", complete=pw.OnMarker())])\n\n\nclass Upper(pw.PartitionMapper):\n    def to_downstream(self, key):\n        return key.upper()\n\n\ndef reads(name, assets, mapper, **options):\n    @pw.asset(name=name, schedule=pw.PartitionedAssetTimetable(assets, default_partition_mapper=mapper, **options))\n    def count(context):\n        print(context[\"partition_key\"], sum(map(len, context[\"triggering_asset_events\"].values())), \"events\")\n\n    return count\n\n\n@pw.asset(schedule=pw.PartitionAtRuntime())\ndef tenants(self, outlet_events):\n    outlet_events[self].add_partitions([\"acme\", \"bolt\"])\n\n\nthirds = pw.HourWindow(step=timedelta(minutes=20))\npatient = pw.WaitForAll() | (pw.MinimumCount(2) & pw.After(timedelta(days=36_000)))\nhourly = reads(\n    \"hourly\", orders, pw.RollupMapper(upstream_mapper=pw.StartOfHourMapper(), window=thirds, wait_policy=patient)\n)\nlocal = pw.StartOfDayMapper(timezone=\"America/New_York\", input_timezone=\"UTC\")\nreads(\"daily\", hourly, pw.RollupMapper(upstream_mapper=local, window=pw.DayWindow()), on_late=pw.MarkStale())\nreads(\"gather\", loaded, pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper(\"all\"), window=pw.RuntimeWindow(tenants)))\nreads(\"upper\", loaded | files, pw.ChainMapper(pw.AllowedKeyMapper([\"acme\", \"bolt\"]), Upper()))\nregions = pw.RollupMapper(upstream_mapper=pw.FixedKeyMapper(\"all\"), window=pw.SegmentWindow([\"eu\", \"us\"]))\ndays = pw.FanOutMapper(upstream_mapper=pw.StartOfWeekMapper(), window=pw.WeekWindow(direction=\"backward\"))\nreads(\"spread\", pw.Asset(\"weeks\"), pw.ProductMapper(regions, days))\n\nticks = pw.CronPartitionTimetable(\"@daily\", timezone=\"Europe/Berlin\", run_offset=-1)\nwith pw.DAG(\"nightly\", schedule=ticks, start_date=datetime(2200, 1, 1, tzinfo=UTC)):\n    pw.task(task_id=\"second\", retries=2)(lambda first: None)(pw.task(task_id=\"first\")(lambda: 1)())\n"}}');
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	scopes TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (name), 
	CONSTRAINT uq_tokens_hash UNIQUE (hash)
);
INSERT INTO "tokens" VALUES('producer','35bd4406bf4e764fc520988b9383695f5646b00c1e895dfc8e83bf906fac90f5','emit',1798224542252375);
CREATE TABLE turns (
	dag_id INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	turn INTEGER NOT NULL, 
	CONSTRAINT pk_turns PRIMARY KEY (dag_id, priority)
);
INSERT INTO "turns" VALUES(12,1,3);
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
INSERT INTO "waivers" VALUES(20,3,'orders','[{"key":"2024-05-06T10:40:00","start":1714992000000000,"end":1714993200000000}]','lost upstream','operator',1798224540505259);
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
INSERT INTO "warnings" VALUES(12,'orders','unmappable',1,'teatime','''teatime'' is not an ISO 8601 time such as ''2026-10-06T10:05:00''.',1798224539568159);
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
INSERT INTO "watchers" VALUES(18,'5bf9db3c28f8c23d77fce89870e9ee83-1',1798224539564530,NULL,NULL,NULL,NULL,'{"source":{"columns":["dt"],"marker":"_SUCCESS","latest":0,"root":{"known":"eJyLjgUAARUAuQ==","open":{}}}}');
CREATE TABLE watermarks (
	asset_id INTEGER NOT NULL, 
	writer TEXT NOT NULL, 
	through INTEGER NOT NULL, 
	reported_at INTEGER NOT NULL, 
	CONSTRAINT pk_watermarks PRIMARY KEY (asset_id, writer), 
	CONSTRAINT fk_watermarks_asset_id FOREIGN KEY(asset_id) REFERENCES assets (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "watermarks" VALUES(1,'b',1714986600000000,1798224539568159);
INSERT INTO "watermarks" VALUES(1,'',1714986000000000,1798224539568159);
INSERT INTO "watermarks" VALUES(1,'a',1714986000000000,1798224539568159);
CREATE INDEX ix_events_run ON events (run_id) WHERE run_id IS NOT NULL;
CREATE UNIQUE INDEX uq_events_external_id ON events (asset_id, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX ix_events_asset ON events (asset_id, id);
CREATE INDEX ix_partitions_flagged ON partitions (dag_id, "key") WHERE (stale OR overdue OR partial);
CREATE INDEX ix_partitions_waiting ON partitions (dag_id, end_at, id) WHERE state = 'waiting';
CREATE INDEX ix_partitions_date ON partitions (dag_id, date, id) WHERE date IS NOT NULL;
CREATE INDEX ix_partitions_due ON partitions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_partitions_state ON partitions (dag_id, state, "key");
CREATE INDEX ix_turns_order ON turns (priority, turn);
CREATE INDEX ix_audit_dag ON audit (dag, id);
CREATE INDEX ix_dag_states_due ON dag_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_waivers_partition ON waivers (partition_id);
CREATE UNIQUE INDEX uq_runs_live ON runs (partition_id) WHERE state IN ('queued', 'running');
CREATE INDEX ix_runs_queued ON runs (dag_id, priority, sort_at, id) WHERE state = 'queued';
CREATE INDEX ix_runs_dag ON runs (dag_id, id);
CREATE INDEX ix_runs_backfill ON runs (backfill_id, state) WHERE backfill_id IS NOT NULL;
CREATE INDEX ix_runs_running ON runs (dag_id) WHERE state = 'running';
CREATE UNIQUE INDEX uq_runs_name ON runs (dag_id, name) WHERE name IS NOT NULL;
CREATE INDEX ix_backfills_due ON backfills (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_attempts_ready ON attempts (priority, due_at) WHERE state = 'ready';
CREATE INDEX ix_attempts_running ON attempts (owner) WHERE state = 'running';
COMMIT;
