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
INSERT INTO "amendments" VALUES(28,11,'retraction','["2026-10-02"]',NULL,NULL,0,'said in a simulation','simulation',1791281100000000);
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
INSERT INTO "assets" VALUES(1,'files','{"name":"files","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(2,'rows','{"name":"rows","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(3,'raw','{"name":"raw","period":{"length":"hour"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(4,'sales','{"name":"sales","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(5,'eu','{"name":"eu","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(6,'us','{"name":"us","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(7,'middle','{"name":"middle","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(8,'orders','{"name":"orders","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(9,'clean','{"name":"clean","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(10,'hours','{"name":"hours","period":{"length":"hour"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(11,'old','{"name":"old","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(12,'moved','{"name":"moved","period":{"length":"day"}}',1,1791280800000000,NULL);
INSERT INTO "assets" VALUES(48,'other','{"name":"other"}',1,1791281400000000,NULL);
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
INSERT INTO "attempts" VALUES(2,2,'run',1,0,0,'success','aELOFKcyc2CF-ga9DoAGa8TS',0,1791281100000000,1791281100000000,0,NULL,NULL,13,NULL);
INSERT INTO "attempts" VALUES(3,3,'run',1,0,0,'success','F_lTQ7dSJopb4kSmmuOdzdeb',0,1791281100000000,1791281100000000,0,NULL,NULL,14,NULL);
INSERT INTO "attempts" VALUES(4,4,'run',1,0,0,'success','R24KM6C5n5Ecy9hChvgjx115',0,1791281100000000,1791281100000000,0,NULL,NULL,13,NULL);
INSERT INTO "attempts" VALUES(5,5,'run',1,0,0,'success','-r599MbSZpUXgEM6CvS-9YfO',0,1791281100000000,1791281100000000,0,NULL,NULL,13,NULL);
INSERT INTO "attempts" VALUES(6,6,'run',1,0,0,'success','4X3Z8e5v8MCbNSa5pyfgsMqo',0,1791281100000000,1791281100000000,0,NULL,NULL,14,NULL);
INSERT INTO "attempts" VALUES(7,7,'run',1,0,0,'success','l9d3BNa4rL7jPi1vYk-Hobk6',0,1791281100000000,1791281100000000,0,NULL,NULL,13,NULL);
INSERT INTO "attempts" VALUES(8,8,'run',1,0,0,'success','Yt4zipmU-nAfmuQtUs_GiMrA',0,1791281100000000,1791281100000000,0,NULL,NULL,15,NULL);
INSERT INTO "attempts" VALUES(9,9,'run',1,0,0,'success','Tz4UVDHbWt3Ege2v8qHO7XeZ',0,1791281100000000,1791281100000000,0,NULL,NULL,26,NULL);
INSERT INTO "attempts" VALUES(10,10,'run',1,0,0,'success','LqNtvb2pfEGgbIivlCT5CuKx',0,1791281100000000,1791281100000000,0,NULL,NULL,17,NULL);
INSERT INTO "attempts" VALUES(11,11,'run',1,0,0,'success','c0Du1ncj2oUH7zdwNsFbtHIS',0,1791281100000000,1791281100000000,0,NULL,NULL,24,NULL);
INSERT INTO "attempts" VALUES(12,12,'run',1,0,0,'success','G2qvW7SAugr1DM9oxBXIl_on',0,1791281100000000,1791281100000000,0,NULL,NULL,15,NULL);
INSERT INTO "attempts" VALUES(13,13,'run',1,0,0,'success','MJFcWlJMnwGEZ0H_GKFygeKu',0,1791281100000000,1791281100000000,0,NULL,NULL,26,NULL);
INSERT INTO "attempts" VALUES(14,14,'run',1,0,0,'success','6RwNnHBVcC3mXacD-j5rW6j3',0,1791281100000000,1791281100000000,0,NULL,NULL,17,NULL);
INSERT INTO "attempts" VALUES(15,15,'run',1,0,0,'success','4TGwWH-e4zTJn0IUdp1UrzVo',0,1791281100000000,1791281100000000,0,NULL,NULL,24,NULL);
INSERT INTO "attempts" VALUES(16,16,'run',1,0,0,'success','MTlrSEFz0KBikI9zBwIaAAyS',0,1791281100000000,1791281100000000,0,NULL,NULL,16,NULL);
INSERT INTO "attempts" VALUES(17,17,'run',1,0,0,'failed','xwzOYQQmjY_Ft10WKUFz6CCy',0,1791281100000000,1791281100000000,0,'AssertionError: ',NULL,16,NULL);
INSERT INTO "attempts" VALUES(18,18,'run',1,0,0,'success','kfOoipeJfvc1FyYNA-7SbgDO',0,1791281100000000,1791281100000000,0,NULL,NULL,18,NULL);
INSERT INTO "attempts" VALUES(19,19,'run',1,0,0,'success','0643Y33DRoB2BSl2m-5Z3ln0',0,1791281100000000,1791281100000000,0,NULL,NULL,20,NULL);
INSERT INTO "attempts" VALUES(20,20,'run',1,0,0,'success','duEEnU0CMvKTyNJaEThEs6Qm',0,1791281100000000,1791281100000000,0,NULL,NULL,19,NULL);
INSERT INTO "attempts" VALUES(21,21,'run',1,0,0,'success','mbvnhFSywH7ZV6KYWA3lpKtK',0,1791281100000000,1791281100000000,0,NULL,NULL,21,NULL);
INSERT INTO "attempts" VALUES(22,22,'run',1,0,0,'success','4Zre7KvYzTYy_4xoD7WyJzYB',0,1791281100000000,1791281100000000,0,NULL,NULL,18,NULL);
INSERT INTO "attempts" VALUES(23,23,'run',1,0,0,'success','y121rkP2yZgNeLXvNwhL6sQZ',0,1791281100000000,1791281100000000,0,NULL,NULL,20,NULL);
INSERT INTO "attempts" VALUES(24,24,'run',1,0,0,'success','6TnUYSgAszYZpH8dfrPBEp0M',0,1791281100000000,1791281100000000,0,NULL,NULL,19,NULL);
INSERT INTO "attempts" VALUES(25,25,'run',1,0,0,'success','H8ALL6U2LhTPsifOzoAloWQA',0,1791281100000000,1791281100000000,0,NULL,NULL,21,NULL);
INSERT INTO "attempts" VALUES(26,26,'run',1,0,0,'success','lzrVQNUp3UzfPbYjSgnqf5oR',0,1791281100000000,1791281100000000,0,NULL,NULL,25,NULL);
INSERT INTO "attempts" VALUES(27,27,'run',1,0,0,'success','FKyJzc99UhInoAUcfdapyDto',0,1791281100000000,1791281100000000,0,NULL,NULL,25,NULL);
INSERT INTO "attempts" VALUES(28,28,'run',1,0,0,'success','252iF0Y0VHZCGJmFR3glbwkc',0,1791281100000000,1791281100000000,0,NULL,NULL,23,NULL);
INSERT INTO "attempts" VALUES(29,29,'run',1,0,0,'success','oM3is300mFIpvduUQKcqyfK7',0,1791281100000000,1791281100000000,0,NULL,NULL,22,NULL);
INSERT INTO "attempts" VALUES(30,30,'run',1,0,0,'success','XnL8O8Ty9ncOrB3oe2L9rYFM',0,1791281130000000,1791281130000000,0,NULL,NULL,14,NULL);
INSERT INTO "attempts" VALUES(31,32,'run',1,0,0,'success','_W3oW-5eS5JjqRZrJNOOt2zd',0,1791281130000000,1791281130000000,0,NULL,NULL,17,NULL);
INSERT INTO "attempts" VALUES(32,33,'run',1,0,0,'success','W_GsCT_qNzFU82845qs8soiV',0,1791281130000000,1791281130000000,0,NULL,NULL,23,NULL);
INSERT INTO "attempts" VALUES(33,31,'run',1,0,0,'success','e6-Mf0J6v4CC0LxcbEfdkeGL',0,1791281130000000,1791281130000000,0,NULL,NULL,14,NULL);
INSERT INTO "attempts" VALUES(34,34,'run',1,0,0,'success','6brUO3oiGgJYiPvc7gPA_WFg',0,1791281400000000,1791281400000000,0,NULL,NULL,13,NULL);
INSERT INTO "attempts" VALUES(35,35,'run',1,0,0,'success','U874mQ9mWNNbQr6nyn_qNNpj',0,1791281400000000,1791281400000000,0,NULL,NULL,14,NULL);
INSERT INTO "attempts" VALUES(36,36,'run',1,1,0,'success','FWaFie-stbWOsyldLJX_crqq',0,1791281400000000,1791281400000000,0,NULL,NULL,49,NULL);
INSERT INTO "attempts" VALUES(37,37,'run',1,1,0,'success','KQKl04B2LG50vmGPemFmkKxK',0,1791281400000000,1791281400000000,0,NULL,NULL,49,NULL);
INSERT INTO "attempts" VALUES(38,38,'run',1,1,0,'success','9Vdbh9ufH2o_FesFmamviexS',0,1791281430000000,1791281430000000,0,NULL,NULL,24,NULL);
INSERT INTO "attempts" VALUES(39,39,'run',1,1,0,'success','Wpym4O1cjHVYeHbz3sQMOvvW',0,1791281430000000,1791281430000000,0,NULL,NULL,24,NULL);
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
INSERT INTO "audit" VALUES(41,1791281100000000,'simulation','prune',NULL,NULL,'{"before":"2026-10-06T10:05:00Z"}');
INSERT INTO "audit" VALUES(44,1791281100000000,'simulation','waive','archive','2026-10-02','{"asset":"old","count":1,"members":["2026-10-02"],"reason":"waived in a simulation"}');
INSERT INTO "audit" VALUES(45,1791281100000000,'simulation','retract',NULL,NULL,'{"asset":"old","reason":"said in a simulation","count":1,"keys":["2026-10-02"]}');
INSERT INTO "audit" VALUES(46,1791281100000000,'simulation','trigger','by_deadline','2026-10-05','{"run":29,"force":true}');
INSERT INTO "audit" VALUES(47,1791281400000000,'simulation','rerun','split','2026-10-05T01','{"run":34}');
INSERT INTO "audit" VALUES(53,1791281400000000,'simulation','backfill','present',NULL,'{"backfill":52,"keys":[],"which":"missing","force":false,"first":"2026-10-04","last":"2026-10-05"}');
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
INSERT INTO "backfills" VALUES(52,49,'{"which":"missing","force":false,"keys":null,"first":"2026-10-04","last":"2026-10-05","start":1791072000000000,"end":1791158400000001,"lane":"","newest_first":false,"mark_success":false,"params":null,"total":2}',1791281400000000,NULL,NULL,'planned',0);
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
INSERT INTO "counters" VALUES(1,112,2,0,34,33,39,39,39,53,1791281430000000,0);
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
INSERT INTO "dag_states" VALUES(13,0,1,'{"raw":{"earliest":1791075600000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(14,0,1,'{"rows":{"earliest":1790985600000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(15,0,1,'{"eu":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(16,0,1,'{"us":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(17,0,1,'{"sales":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(18,0,1,'{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(19,0,1,'{"middle":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(20,0,1,'{"orders":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(21,0,1,'{"clean":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(22,0,1,'{"hours":{"earliest":null,"through":1791244800000000,"floor":1791158400000000,"opened":1791244800000000,"surveyed":1791244800000000,"swept":1791244800000000,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,1791280800000000,1791331200000000,1791331200000000,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(23,0,1,'{"old":{"earliest":1788220800000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(24,0,1,'{"moved":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(25,0,2,'{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(26,0,1,'{"eu":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(49,0,2,'{"eu":{"earliest":1791072000000000,"through":null,"floor":-4611686018427387904,"opened":-4611686018427387904,"surveyed":-4611686018427387904,"swept":-4611686018427387904,"sweep":null,"history":-4611686018427387904,"gaps":[],"floor_is_guessed":false}}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "dags" VALUES(13,'split','{"file":null,"line":null,"id":"split","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"hour"},"schedule":{"kind":"spans","condition":"raw","on_late":{"type":"MarkStale","options":{}},"inputs":{"raw":{"asset":"raw","reader":{"length":"hour"},"source":{"length":"hour"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["rows"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','3184004603c8f70871742d1e4fc1a7db',NULL,'["Dag ''split'' has the period hour, but it writes ''rows'', whose period is day. Its runs'' keys would be read as other times. Make the two agree, or take period= off the asset."]',1);
INSERT INTO "dags" VALUES(14,'total','{"file":null,"line":null,"id":"total","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"rows","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"rows":{"asset":"rows","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','dbcc11d8ca445b2c3031a9b539820e15',NULL,'[]',1);
INSERT INTO "dags" VALUES(15,'load_eu','{"file":null,"line":null,"id":"load_eu","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"eu","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"eu":{"asset":"eu","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["sales"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','f088781de1e0f3338c3ee99bec4470d2',NULL,'[]',1);
INSERT INTO "dags" VALUES(16,'load_us','{"file":null,"line":null,"id":"load_us","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"us","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"us":{"asset":"us","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["sales"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','1aa51b352c8b9b175e62fbe618532b46',NULL,'[]',1);
INSERT INTO "dags" VALUES(17,'revenue','{"file":null,"line":null,"id":"revenue","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"sales","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"sales":{"asset":"sales","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','612ec881b7ecc5939bd9e91bd1201011',NULL,'[]',1);
INSERT INTO "dags" VALUES(18,'forward','{"file":null,"line":null,"id":"forward","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"assets","condition":"orders"},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["middle"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','584b20b90f36bb2199c44b6656675139',NULL,'[]',1);
INSERT INTO "dags" VALUES(19,'below_forward','{"file":null,"line":null,"id":"below_forward","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"middle","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"middle":{"asset":"middle","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','ea7cff62ba58935ce3f2178f780523d7',NULL,'[]',1);
INSERT INTO "dags" VALUES(20,'clean','{"file":null,"line":null,"id":"clean","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"orders","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"orders":{"asset":"orders","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["clean"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','e9424c21e2a998b21529c34ed066c1e1',NULL,'[]',1);
INSERT INTO "dags" VALUES(21,'below_clean','{"file":null,"line":null,"id":"below_clean","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"clean","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"clean":{"asset":"clean","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','071f660649797cbbfad4b00cc0437dd3',NULL,'[]',1);
INSERT INTO "dags" VALUES(22,'by_deadline','{"file":null,"line":null,"id":"by_deadline","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"hours","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"hours":{"asset":"hours","wait_policy":{"type":"AnyPolicy","options":{"policies":[{"type":"WaitForAll","options":{}},{"type":"After","options":{"delay":3600.0}}]}},"reader":{"length":"day"},"source":{"length":"hour"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','2458006f8ab2062a787ec2e8b42e758d',NULL,'[]',1);
INSERT INTO "dags" VALUES(23,'archive','{"file":null,"line":null,"id":"archive","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"old","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"old":{"asset":"old","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','7c5c5d8b582af938efbd6a5161fb73fd',NULL,'[]',1);
INSERT INTO "dags" VALUES(24,'below_moved','{"file":null,"line":null,"id":"below_moved","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"moved","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"moved":{"asset":"moved","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','3e70ac6848651cd0783b2b801ddd43dc',NULL,'[]',1);
INSERT INTO "dags" VALUES(25,'custom','{"file":null,"line":null,"id":"custom","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"other","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"other":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','124f33768c0c74a31c38fb4800f9731b',NULL,'[]',1);
INSERT INTO "dags" VALUES(26,'former','{"file":null,"line":null,"id":"former","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"eu","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"eu":{"asset":"eu","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["moved"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','f088781de1e0f3338c3ee99bec4470d2',NULL,'[]',0);
INSERT INTO "dags" VALUES(49,'present','{"file":null,"line":null,"id":"present","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":"eu","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"eu":{"asset":"eu","reader":{"length":"day"},"source":{"length":"day"}}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":["moved"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','f088781de1e0f3338c3ee99bec4470d2',NULL,'[]',1);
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
INSERT INTO "events" VALUES(1,11,'2026-09-01',NULL,NULL,1,NULL,NULL,'first',NULL,0,1791280800000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(2,3,'2026-10-04T01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(3,2,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,2,3,0,NULL,NULL);
INSERT INTO "events" VALUES(4,3,'2026-10-04T02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(5,2,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,4,5,0,NULL,NULL);
INSERT INTO "events" VALUES(6,3,'2026-10-05T01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(7,2,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,5,6,0,NULL,NULL);
INSERT INTO "events" VALUES(8,3,'2026-10-05T02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(9,2,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,7,8,0,NULL,NULL);
INSERT INTO "events" VALUES(10,5,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(11,4,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,8,9,0,NULL,NULL);
INSERT INTO "events" VALUES(12,12,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,9,10,0,NULL,NULL);
INSERT INTO "events" VALUES(13,5,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(14,4,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,12,13,0,NULL,NULL);
INSERT INTO "events" VALUES(15,12,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,13,14,0,NULL,NULL);
INSERT INTO "events" VALUES(16,6,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(17,4,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,16,17,0,NULL,NULL);
INSERT INTO "events" VALUES(18,6,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(19,8,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(20,7,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,18,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(21,9,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,19,20,0,NULL,'same');
INSERT INTO "events" VALUES(22,8,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(23,7,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,22,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(24,9,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,23,24,0,NULL,'same');
INSERT INTO "events" VALUES(25,1,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(26,1,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(27,11,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(29,10,NULL,1791244800000000,1791259200000000,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(30,10,NULL,1791158400000000,1791230400000000,1,NULL,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,NULL,NULL);
INSERT INTO "events" VALUES(31,10,NULL,NULL,NULL,1,1791244800000000,NULL,NULL,NULL,0,1791281100000000,NULL,NULL,0,1791244800000000,NULL);
INSERT INTO "events" VALUES(32,2,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281400000000,34,6,0,NULL,NULL);
INSERT INTO "events" VALUES(33,12,'2026-10-04',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281400000000,36,32,0,NULL,NULL);
INSERT INTO "events" VALUES(34,12,'2026-10-05',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791281400000000,37,33,0,NULL,NULL);
CREATE TABLE files (
	path TEXT NOT NULL, 
	document TEXT, 
	sources TEXT, 
	error TEXT, 
	CONSTRAINT pk_files PRIMARY KEY (path)
);
INSERT INTO "files" VALUES('','{"format":1,"assets":[{"name":"files","period":{"length":"day"}},{"name":"rows","period":{"length":"day"}},{"name":"raw","period":{"length":"hour"}},{"name":"sales","period":{"length":"day"}},{"name":"eu","period":{"length":"day"}},{"name":"us","period":{"length":"day"}},{"name":"middle","period":{"length":"day"}},{"name":"orders","period":{"length":"day"}},{"name":"clean","period":{"length":"day"}},{"name":"hours","period":{"length":"hour"}},{"name":"old","period":{"length":"day"}},{"name":"moved","period":{"length":"day"}},{"name":"other"}],"dags":[{"file":null,"line":null,"id":"split","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"hour"},"schedule":{"kind":"spans","condition":{"name":"raw"},"on_late":{"type":"MarkStale","options":{}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[{"name":"rows"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"total","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"rows"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"load_eu","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"eu"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[{"name":"sales"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"load_us","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"us"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[{"name":"sales"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"revenue","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"sales"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"forward","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"assets","condition":{"name":"orders"}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[{"name":"middle"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"below_forward","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"middle"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"clean","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"orders"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[{"name":"clean"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"below_clean","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"clean"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"by_deadline","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"hours","wait_policy":{"type":"AnyPolicy","options":{"policies":[{"type":"WaitForAll","options":{}},{"type":"After","options":{"delay":3600.0}}]}}},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"archive","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"old"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"below_moved","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"moved"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"custom","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"other"},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"present","tags":[],"catchup":false,"max_active_runs":16,"period":{"length":"day"},"schedule":{"kind":"spans","condition":{"name":"eu"},"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"run","upstream":[],"reads":[],"outlets":[{"name":"moved"}],"inlets":[],"retries":0,"retry_delay":300000000}]}]}',NULL,NULL);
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
INSERT INTO "former_inputs" VALUES(25,'b56ff329e67a8b234af72525d70b3d94','files','{"type":"scenes:Prefixed","options":{},"code":"5debc0d5cae714c1"}',1,32,NULL);
INSERT INTO "former_inputs" VALUES(26,'151adcb76f193dc41db675f861ad05a0','eu','{"asset":"eu","reader":{"length":"day"},"source":{"length":"day"}}',1,32,1791158400000000);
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
INSERT INTO "inputs" VALUES(27,23,'old',11);
INSERT INTO "inputs" VALUES(28,21,'clean',9);
INSERT INTO "inputs" VALUES(29,19,'middle',7);
INSERT INTO "inputs" VALUES(30,24,'moved',12);
INSERT INTO "inputs" VALUES(31,22,'hours',10);
INSERT INTO "inputs" VALUES(32,20,'orders',8);
INSERT INTO "inputs" VALUES(33,25,'files',1);
INSERT INTO "inputs" VALUES(34,26,'eu',5);
INSERT INTO "inputs" VALUES(35,18,'orders',8);
INSERT INTO "inputs" VALUES(36,15,'eu',5);
INSERT INTO "inputs" VALUES(37,16,'us',6);
INSERT INTO "inputs" VALUES(38,17,'sales',4);
INSERT INTO "inputs" VALUES(39,13,'raw',3);
INSERT INTO "inputs" VALUES(40,14,'rows',2);
INSERT INTO "inputs" VALUES(50,25,'other',48);
INSERT INTO "inputs" VALUES(51,49,'eu',5);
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
INSERT INTO "lineage" VALUES(4,40,2,'1791072000000000',5,1,5,'2026-10-04',NULL,NULL,0);
INSERT INTO "lineage" VALUES(7,40,2,'1791158400000000',8,1,9,'2026-10-05',NULL,NULL,0);
INSERT INTO "lineage" VALUES(11,38,4,'1791072000000000',17,1,17,'2026-10-04',NULL,NULL,0);
INSERT INTO "lineage" VALUES(12,30,12,'1791072000000000',32,1,33,'2026-10-04',NULL,NULL,0);
INSERT INTO "lineage" VALUES(15,38,4,'1791158400000000',13,1,14,'2026-10-05',NULL,NULL,0);
INSERT INTO "lineage" VALUES(16,30,12,'1791158400000000',33,1,34,'2026-10-05',NULL,NULL,0);
INSERT INTO "lineage" VALUES(22,28,9,'1791072000000000',20,1,21,'2026-10-04',NULL,NULL,0);
INSERT INTO "lineage" VALUES(26,28,9,'1791158400000000',24,1,24,'2026-10-05',NULL,NULL,0);
INSERT INTO "lineage" VALUES(31,40,2,'1790985600000000',6,1,32,'2026-10-03',NULL,NULL,0);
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
INSERT INTO "links" VALUES(1,1,10,29,'',0);
INSERT INTO "links" VALUES(3,1,3,2,'1791075600000000',1);
INSERT INTO "links" VALUES(4,1,2,3,'1791072000000000',1);
INSERT INTO "links" VALUES(4,1,2,5,'1791072000000000',1);
INSERT INTO "links" VALUES(5,1,3,4,'1791079200000000',1);
INSERT INTO "links" VALUES(6,1,3,6,'1791162000000000',1);
INSERT INTO "links" VALUES(7,1,2,7,'1791158400000000',1);
INSERT INTO "links" VALUES(7,1,2,9,'1791158400000000',1);
INSERT INTO "links" VALUES(8,1,3,8,'1791165600000000',1);
INSERT INTO "links" VALUES(9,1,5,10,'1791072000000000',1);
INSERT INTO "links" VALUES(10,1,5,10,'1791072000000000',1);
INSERT INTO "links" VALUES(11,1,4,11,'1791072000000000',1);
INSERT INTO "links" VALUES(11,1,4,17,'1791072000000000',1);
INSERT INTO "links" VALUES(12,1,12,12,'1791072000000000',1);
INSERT INTO "links" VALUES(12,1,12,33,'1791072000000000',1);
INSERT INTO "links" VALUES(13,1,5,13,'1791158400000000',1);
INSERT INTO "links" VALUES(14,1,5,13,'1791158400000000',1);
INSERT INTO "links" VALUES(15,1,4,14,'1791158400000000',1);
INSERT INTO "links" VALUES(16,1,12,15,'1791158400000000',1);
INSERT INTO "links" VALUES(16,1,12,34,'1791158400000000',1);
INSERT INTO "links" VALUES(17,1,6,16,'1791072000000000',1);
INSERT INTO "links" VALUES(18,1,6,18,'1791158400000000',1);
INSERT INTO "links" VALUES(19,1,8,19,'2026-10-04',1);
INSERT INTO "links" VALUES(20,1,8,19,'1791072000000000',1);
INSERT INTO "links" VALUES(21,1,7,20,'1791072000000000',1);
INSERT INTO "links" VALUES(22,1,9,21,'1791072000000000',1);
INSERT INTO "links" VALUES(23,1,8,22,'2026-10-05',1);
INSERT INTO "links" VALUES(24,1,8,22,'1791158400000000',1);
INSERT INTO "links" VALUES(25,1,7,23,'1791158400000000',1);
INSERT INTO "links" VALUES(26,1,9,24,'1791158400000000',1);
INSERT INTO "links" VALUES(27,1,1,25,'2026-10-04',1);
INSERT INTO "links" VALUES(28,1,1,26,'2026-10-05',1);
INSERT INTO "links" VALUES(29,1,11,27,'1790899200000000',1);
INSERT INTO "links" VALUES(29,1,11,28,'27',0);
INSERT INTO "links" VALUES(30,1,10,30,'',0);
INSERT INTO "links" VALUES(31,1,2,32,'1790985600000000',1);
INSERT INTO "links" VALUES(32,2,5,10,'1791072000000000',1);
INSERT INTO "links" VALUES(33,2,5,13,'1791158400000000',1);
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
INSERT INTO "outbox" VALUES(42,1791281100000000,'failed',16,'2026-10-05',17);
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
INSERT INTO "partition_counts" VALUES(13,'built by ',4);
INSERT INTO "partition_counts" VALUES(13,'queued',0);
INSERT INTO "partition_counts" VALUES(13,'running',0);
INSERT INTO "partition_counts" VALUES(13,'success',4);
INSERT INTO "partition_counts" VALUES(14,'built by ',3);
INSERT INTO "partition_counts" VALUES(14,'queued',0);
INSERT INTO "partition_counts" VALUES(14,'running',0);
INSERT INTO "partition_counts" VALUES(14,'stale',0);
INSERT INTO "partition_counts" VALUES(14,'success',3);
INSERT INTO "partition_counts" VALUES(15,'built by ',2);
INSERT INTO "partition_counts" VALUES(15,'queued',0);
INSERT INTO "partition_counts" VALUES(15,'running',0);
INSERT INTO "partition_counts" VALUES(15,'success',2);
INSERT INTO "partition_counts" VALUES(16,'built by ',1);
INSERT INTO "partition_counts" VALUES(16,'failed',1);
INSERT INTO "partition_counts" VALUES(16,'queued',0);
INSERT INTO "partition_counts" VALUES(16,'running',0);
INSERT INTO "partition_counts" VALUES(16,'success',1);
INSERT INTO "partition_counts" VALUES(17,'built by ',2);
INSERT INTO "partition_counts" VALUES(17,'queued',0);
INSERT INTO "partition_counts" VALUES(17,'running',0);
INSERT INTO "partition_counts" VALUES(17,'stale',0);
INSERT INTO "partition_counts" VALUES(17,'success',2);
INSERT INTO "partition_counts" VALUES(18,'queued',0);
INSERT INTO "partition_counts" VALUES(19,'built by ',2);
INSERT INTO "partition_counts" VALUES(19,'queued',0);
INSERT INTO "partition_counts" VALUES(19,'running',0);
INSERT INTO "partition_counts" VALUES(19,'success',2);
INSERT INTO "partition_counts" VALUES(20,'built by ',2);
INSERT INTO "partition_counts" VALUES(20,'queued',0);
INSERT INTO "partition_counts" VALUES(20,'running',0);
INSERT INTO "partition_counts" VALUES(20,'success',2);
INSERT INTO "partition_counts" VALUES(21,'built by ',2);
INSERT INTO "partition_counts" VALUES(21,'queued',0);
INSERT INTO "partition_counts" VALUES(21,'running',0);
INSERT INTO "partition_counts" VALUES(21,'success',2);
INSERT INTO "partition_counts" VALUES(22,'built by ',1);
INSERT INTO "partition_counts" VALUES(22,'partial',1);
INSERT INTO "partition_counts" VALUES(22,'queued',0);
INSERT INTO "partition_counts" VALUES(22,'running',0);
INSERT INTO "partition_counts" VALUES(22,'success',1);
INSERT INTO "partition_counts" VALUES(22,'waiting',1);
INSERT INTO "partition_counts" VALUES(23,'built by ',2);
INSERT INTO "partition_counts" VALUES(23,'queued',0);
INSERT INTO "partition_counts" VALUES(23,'running',0);
INSERT INTO "partition_counts" VALUES(23,'stale',0);
INSERT INTO "partition_counts" VALUES(23,'success',2);
INSERT INTO "partition_counts" VALUES(24,'built by ',2);
INSERT INTO "partition_counts" VALUES(24,'queued',0);
INSERT INTO "partition_counts" VALUES(24,'running',0);
INSERT INTO "partition_counts" VALUES(24,'stale',0);
INSERT INTO "partition_counts" VALUES(24,'success',2);
INSERT INTO "partition_counts" VALUES(25,'built by ',2);
INSERT INTO "partition_counts" VALUES(25,'queued',0);
INSERT INTO "partition_counts" VALUES(25,'running',0);
INSERT INTO "partition_counts" VALUES(25,'success',2);
INSERT INTO "partition_counts" VALUES(26,'built by ',2);
INSERT INTO "partition_counts" VALUES(26,'queued',0);
INSERT INTO "partition_counts" VALUES(26,'running',0);
INSERT INTO "partition_counts" VALUES(26,'success',2);
INSERT INTO "partition_counts" VALUES(49,'built by ',2);
INSERT INTO "partition_counts" VALUES(49,'queued',0);
INSERT INTO "partition_counts" VALUES(49,'running',0);
INSERT INTO "partition_counts" VALUES(49,'skipped',0);
INSERT INTO "partition_counts" VALUES(49,'success',2);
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
INSERT INTO "partitions" VALUES(1,22,'2026-10-06',1,1791280800000000,1791244800000000,1791244800000000,1791331200000000,'UTC',NULL,1791334800000000,0,0,0,NULL,NULL,'{"hours":{"done":"f","counts":[4,0,24]}}','waiting',0,NULL,0,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO "partitions" VALUES(2,23,'2026-09-01',1,1791280800000000,1788220800000000,1788220800000000,1788307200000000,'UTC',NULL,NULL,0,0,0,NULL,NULL,'{"old":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791280800000000,1,0,0,0,0,0,0,1,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(3,13,'2026-10-04T01',1,1791281100000000,1791075600000000,1791075600000000,1791079200000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"raw":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,2,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(4,14,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"rows":{"done":"1","counts":[1,0,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,31,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(5,13,'2026-10-04T02',1,1791281100000000,1791079200000000,1791079200000000,1791082800000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"raw":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,4,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(6,13,'2026-10-05T01',1,1791281100000000,1791162000000000,1791162000000000,1791165600000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"raw":{"done":"1","counts":[1,0,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,31,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(7,14,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"rows":{"done":"1","counts":[1,0,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,31,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(8,13,'2026-10-05T02',1,1791281100000000,1791165600000000,1791165600000000,1791169200000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"raw":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,8,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(9,15,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"eu":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,10,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(10,26,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"eu":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,11,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(11,17,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"sales":{"done":"1","counts":[1,0,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,31,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(12,24,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"moved":{"done":"1","counts":[1,0,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,34,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(13,15,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"eu":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,13,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(14,26,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"eu":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,14,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(15,17,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"sales":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,15,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(16,24,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"moved":{"done":"1","counts":[1,0,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,34,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(17,16,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"us":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,16,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(18,16,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,0,0,NULL,NULL,'{"us":{"done":"1","counts":[1,0,1]}}','failed',1,NULL,0,NULL,NULL,1791281100000000,18,0,0,0,0,0,1,0,'failed',NULL,NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO "partitions" VALUES(19,18,NULL,1,1791281100000000,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,'{"orders":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,19,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(20,20,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"orders":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,20,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(21,19,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,0,0,0,NULL,NULL,'{"middle":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,21,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(22,21,'2026-10-04',1,1791281100000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"clean":{"done":"1","has_versions":true,"counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,21,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(23,18,NULL,1,1791281100000000,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,'{"orders":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,22,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(24,20,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"orders":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,23,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(25,19,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,0,0,NULL,NULL,'{"middle":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,24,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(26,21,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"clean":{"done":"1","has_versions":true,"counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,24,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(27,25,'day-2026-10-04',1,1791281100000000,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,'{"files":{"done":"1","listing":"5d9ee139c84841619ea52835ba96c66c","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,25,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(28,25,'day-2026-10-05',1,1791281100000000,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,'{"files":{"done":"1","listing":"c05a08b12c1c9f6c95f5d0a1ed95d2d5","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281100000000,26,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(29,23,'2026-10-02',1,1791281100000000,1790899200000000,1790899200000000,1790985600000000,'UTC',NULL,NULL,0,0,0,NULL,NULL,'{"old":{"waived":"1","retracted":"1","counts":[0,1,1]}}','success',2,NULL,0,NULL,NULL,1791281100000000,31,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(30,22,'2026-10-05',1,1791281100000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,0,0,NULL,NULL,'{"hours":{"done":"fffff","ran_without":"f00000","counts":[20,0,24],"missing":["2026-10-05T20","2026-10-05T21","2026-10-05T22","2026-10-05T23"]}}','success',1,NULL,0,NULL,NULL,1791281100000000,30,0,0,0,1,0,0,0,'current',NULL,NULL,NULL,NULL,0,'own','');
INSERT INTO "partitions" VALUES(31,14,'2026-10-03',1,1791281400000000,1790985600000000,1790985600000000,1791072000000000,'UTC',NULL,NULL,1,0,0,NULL,NULL,'{"rows":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281400000000,32,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(32,49,'2026-10-04',2,1791281400000000,1791072000000000,1791072000000000,1791158400000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"eu":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281400000000,32,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
INSERT INTO "partitions" VALUES(33,49,'2026-10-05',2,1791281400000000,1791158400000000,1791158400000000,1791244800000000,'UTC',NULL,NULL,0,1,0,NULL,NULL,'{"eu":{"done":"1","counts":[1,0,1]}}','success',1,NULL,0,NULL,NULL,1791281400000000,33,0,0,0,0,0,0,0,'current',NULL,NULL,NULL,NULL,0,NULL,'');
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
INSERT INTO "run_partitions" VALUES(1,2,1);
INSERT INTO "run_partitions" VALUES(2,3,1);
INSERT INTO "run_partitions" VALUES(3,4,1);
INSERT INTO "run_partitions" VALUES(4,5,1);
INSERT INTO "run_partitions" VALUES(5,6,1);
INSERT INTO "run_partitions" VALUES(6,7,1);
INSERT INTO "run_partitions" VALUES(7,8,1);
INSERT INTO "run_partitions" VALUES(8,9,1);
INSERT INTO "run_partitions" VALUES(9,10,1);
INSERT INTO "run_partitions" VALUES(10,11,1);
INSERT INTO "run_partitions" VALUES(11,12,1);
INSERT INTO "run_partitions" VALUES(12,13,1);
INSERT INTO "run_partitions" VALUES(13,14,1);
INSERT INTO "run_partitions" VALUES(14,15,1);
INSERT INTO "run_partitions" VALUES(15,16,1);
INSERT INTO "run_partitions" VALUES(16,17,1);
INSERT INTO "run_partitions" VALUES(17,18,1);
INSERT INTO "run_partitions" VALUES(18,19,1);
INSERT INTO "run_partitions" VALUES(19,20,1);
INSERT INTO "run_partitions" VALUES(20,21,1);
INSERT INTO "run_partitions" VALUES(21,22,1);
INSERT INTO "run_partitions" VALUES(22,23,1);
INSERT INTO "run_partitions" VALUES(23,24,1);
INSERT INTO "run_partitions" VALUES(24,25,1);
INSERT INTO "run_partitions" VALUES(25,26,1);
INSERT INTO "run_partitions" VALUES(26,27,1);
INSERT INTO "run_partitions" VALUES(27,28,1);
INSERT INTO "run_partitions" VALUES(28,29,1);
INSERT INTO "run_partitions" VALUES(29,30,1);
INSERT INTO "run_partitions" VALUES(30,4,2);
INSERT INTO "run_partitions" VALUES(31,7,2);
INSERT INTO "run_partitions" VALUES(32,11,2);
INSERT INTO "run_partitions" VALUES(33,29,2);
INSERT INTO "run_partitions" VALUES(34,6,2);
INSERT INTO "run_partitions" VALUES(35,31,1);
INSERT INTO "run_partitions" VALUES(36,32,1);
INSERT INTO "run_partitions" VALUES(37,33,1);
INSERT INTO "run_partitions" VALUES(38,12,2);
INSERT INTO "run_partitions" VALUES(39,16,2);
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
INSERT INTO "runs" VALUES(1,23,'2026-09-01',1,'ready',0,1788220800000000,1791280800000000,0,NULL,'success',1791280800000000,1791280800000000,1,1,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(2,13,'2026-10-04T01',1,'ready',0,1791075600000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,2,1,2,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(3,14,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,3,1,3,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(4,13,'2026-10-04T02',1,'ready',0,1791079200000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,4,1,4,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(5,13,'2026-10-05T01',1,'ready',0,1791162000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,5,1,6,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(6,14,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,6,1,7,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(7,13,'2026-10-05T02',1,'ready',0,1791165600000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,7,1,8,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(8,15,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,8,1,10,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(9,26,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,9,1,11,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(10,17,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,10,1,12,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(11,24,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,11,1,12,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(12,15,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,12,1,13,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(13,26,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,13,1,14,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(14,17,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,14,1,15,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(15,24,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,15,1,15,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(16,16,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,16,1,16,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(17,16,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'failed',1791281100000000,1791281100000000,17,1,18,0,'run: AssertionError: ',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(18,18,NULL,1,'ready',0,1791281100000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,18,1,19,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(19,20,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,19,1,20,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(20,19,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,20,1,21,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(21,21,'2026-10-04',1,'ready',0,1791072000000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,21,1,21,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(22,18,NULL,1,'ready',0,1791281100000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,22,1,22,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(23,20,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,23,1,23,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(24,19,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,24,1,24,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(25,21,'2026-10-05',1,'ready',0,1791158400000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,25,1,24,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(26,25,'day-2026-10-04',1,'ready',0,1791281100000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,26,1,25,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(27,25,'day-2026-10-05',1,'ready',0,1791281100000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,27,1,26,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(28,23,'2026-10-02',1,'ready',0,1790899200000000,1791281100000000,0,NULL,'success',1791281100000000,1791281100000000,28,1,26,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(29,22,'2026-10-05',1,'trigger',0,1791158400000000,1791281100000000,1,NULL,'success',1791281100000000,1791281100000000,29,1,30,1,NULL,'{"hours":["2026-10-05T20","2026-10-05T21","2026-10-05T22","2026-10-05T23"]}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(30,14,'2026-10-04',2,'late_data',0,1791072000000000,1791281130000000,0,NULL,'success',1791281130000000,1791281130000000,30,1,31,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(31,14,'2026-10-05',2,'late_data',0,1791158400000000,1791281130000000,0,NULL,'success',1791281130000000,1791281130000000,33,1,31,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(32,17,'2026-10-04',2,'late_data',0,1791072000000000,1791281130000000,0,NULL,'success',1791281130000000,1791281130000000,31,1,31,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(33,23,'2026-10-02',2,'late_data',0,1790899200000000,1791281130000000,0,NULL,'success',1791281130000000,1791281130000000,32,1,31,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(34,13,'2026-10-05T01',2,'rerun',0,1791162000000000,1791281400000000,0,NULL,'success',1791281400000000,1791281400000000,34,1,31,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(35,14,'2026-10-03',1,'ready',0,1790985600000000,1791281400000000,0,NULL,'success',1791281400000000,1791281400000000,35,1,32,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(36,49,'2026-10-04',1,'backfill',1,1791072000000000,1791281400000000,0,52,'success',1791281400000000,1791281400000000,36,2,32,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(37,49,'2026-10-05',1,'backfill',1,1791158400000000,1791281400000000,0,52,'success',1791281400000000,1791281400000000,37,2,33,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(38,24,'2026-10-04',2,'late_data',1,1791072000000000,1791281430000000,0,NULL,'success',1791281430000000,1791281430000000,38,1,34,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "runs" VALUES(39,24,'2026-10-05',2,'late_data',1,1791158400000000,1791281430000000,0,NULL,'success',1791281430000000,1791281430000000,39,1,34,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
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
INSERT INTO "versions" VALUES(22,28,'1791072000000000',0,'same');
INSERT INTO "versions" VALUES(26,28,'1791158400000000',0,'same');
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
INSERT INTO "waivers" VALUES(43,29,'old','[{"key":"2026-10-02","start":1790899200000000,"end":1790985600000000}]','waived in a simulation','simulation',1791281100000000);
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
INSERT INTO "warnings" VALUES(49,'','maybe_renamed',1,NULL,'Dag ''present'' is new, and has the schedule of ''former'', which is gone. If it is the same one, give it renamed_from=''former'' to keep its progress and its runs.',1791281400000000);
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
CREATE TABLE watermarks (
	asset_id INTEGER NOT NULL, 
	writer TEXT NOT NULL, 
	through INTEGER NOT NULL, 
	reported_at INTEGER NOT NULL, 
	CONSTRAINT pk_watermarks PRIMARY KEY (asset_id, writer), 
	CONSTRAINT fk_watermarks_asset_id FOREIGN KEY(asset_id) REFERENCES assets (id) DEFERRABLE INITIALLY DEFERRED
);
INSERT INTO "watermarks" VALUES(10,'',1791244800000000,1791281100000000);
CREATE INDEX ix_events_run ON events (run_id) WHERE run_id IS NOT NULL;
CREATE UNIQUE INDEX uq_events_external_id ON events (asset_id, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX ix_events_asset ON events (asset_id, id);
CREATE INDEX ix_pruned_events_order ON pruned_events (asset_id, event_id);
CREATE INDEX ix_unplaced_events_key ON unplaced_events (dag_id, asset_id, "key", event_id);
CREATE INDEX ix_unplaced_events_due ON unplaced_events (dag_id, due_at, event_id);
CREATE INDEX ix_amendments_asset ON amendments (asset_id, id);
CREATE INDEX ix_partitions_opened ON partitions (dag_id, opened_at) WHERE state = 'waiting';
CREATE INDEX ix_partitions_doubting ON partitions (dag_id) WHERE doubts IS NOT NULL;
CREATE INDEX ix_partitions_must_be_ready ON partitions (dag_id, end_at, id) WHERE must_be_ready;
CREATE INDEX ix_partitions_flagged ON partitions (dag_id, "key") WHERE (stale OR overdue OR partial);
CREATE INDEX ix_partitions_waiting ON partitions (dag_id, end_at, id) WHERE state = 'waiting';
CREATE INDEX ix_partitions_awaiting ON partitions (dag_id) WHERE awaited_run IS NOT NULL;
CREATE INDEX ix_partitions_due ON partitions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_partitions_state ON partitions (dag_id, state, "key");
CREATE INDEX ix_partitions_date ON partitions (dag_id, date, id) WHERE date IS NOT NULL;
CREATE INDEX ix_lineage_parent ON lineage (parent_id);
CREATE INDEX ix_lineage_doubt ON lineage (child_id, input_id, doubt, rebuilding_since) WHERE doubt IS NOT NULL;
CREATE INDEX ix_runs_parked ON runs (dag_id, pool, priority, sort_at, id) WHERE parked;
CREATE INDEX ix_runs_running ON runs (dag_id) WHERE state = 'running';
CREATE INDEX ix_runs_queued ON runs (dag_id, priority, parked, sort_at, id) WHERE state = 'queued';
CREATE INDEX ix_runs_dag ON runs (dag_id, id);
CREATE INDEX ix_runs_backfill ON runs (backfill_id, state) WHERE backfill_id IS NOT NULL;
CREATE UNIQUE INDEX uq_runs_name ON runs (dag_id, name) WHERE name IS NOT NULL;
CREATE INDEX ix_joined_runs_run ON joined_runs (run_id);
CREATE INDEX ix_dag_queue_order ON dag_queue (priority, place);
CREATE INDEX ix_incident_members_incident ON incident_members (destination, incident);
CREATE INDEX ix_audit_dag ON audit (dag, id);
CREATE INDEX ix_dag_states_due ON dag_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_waivers_partition ON waivers (partition_id);
CREATE INDEX ix_attempts_pool ON attempts (pool, due_at, priority, id) WHERE pool IS NOT NULL;
CREATE INDEX ix_attempts_ready ON attempts (priority, due_at) WHERE state = 'ready';
CREATE INDEX ix_attempts_in_line ON attempts (dag_id, priority, id) WHERE state = 'ready' AND due_at = 0;
CREATE INDEX ix_attempts_running ON attempts (owner) WHERE state = 'running';
CREATE INDEX ix_backfills_due ON backfills (due_at) WHERE due_at IS NOT NULL;
COMMIT;
