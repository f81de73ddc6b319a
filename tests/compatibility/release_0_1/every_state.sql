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
INSERT INTO "assets" VALUES(1,'orders','{"name":"orders"}',1,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(2,'daily','{"name":"daily"}',1,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(3,'marked','{"name":"marked"}',1,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(4,'report','{"name":"report"}',1,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(5,'below_marked','{"name":"below_marked"}',1,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(6,'publish','{"name":"publish"}',1,1785751200000000,NULL);
INSERT INTO "assets" VALUES(7,'paused','{"name":"paused"}',1,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(8,'gather','{"name":"gather"}',1,1785751200000000,NULL);
INSERT INTO "assets" VALUES(9,'removed','{"name":"removed"}',0,1785751200000000,1786874400000000);
INSERT INTO "assets" VALUES(10,'approved','{"name":"approved"}',1,1785751200000000,NULL);
INSERT INTO "assets" VALUES(11,'loaded','{"name":"loaded"}',1,1785751200000000,NULL);
INSERT INTO "assets" VALUES(12,'tenants','{"name":"tenants"}',1,1785751200000000,NULL);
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
INSERT INTO "attempts" VALUES(7,7,'body',1,0,1791194400000000,'success','ch_XZUw3Cww3BaNejmREZtOH',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(8,8,'body',1,0,1791194400000000,'success','2EzXo2Ax3eNFNevnbmWmAj6p',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(9,9,'body',1,0,1791194400000000,'success','hrvba6pjkRwmY02Yl7GgXSzr',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(10,10,'body',1,0,1791194400000000,'success','Uwq5RBq9BD1_lp_F0DspDQcA',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(11,11,'body',1,0,1791194400000000,'success','GGgTlAkw9V5858nJc1wGUc2H',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(12,12,'body',1,0,1791194400000000,'success','CeZw7YsSmwy6zMZD_iDYIDjg',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(13,13,'body',1,0,1791194400000000,'success','-EDrlFW5NvqhATCtlNj-PpNg',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(14,14,'body',1,0,1791194400000000,'success','Vl0iWTpLzDii8dqRvOafPL-g',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(15,15,'body',1,0,1791194400000000,'success','qTHO3006H_TJakKKmzDqLijB',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(16,16,'body',1,0,1791194400000000,'success','KVcuYpcllYDqbwMw0ldhEqyc',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(17,17,'body',1,0,1791194400000000,'success','VJ41tA3N39dspxjEPL5l3Axe',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(18,18,'body',1,0,1791194400000000,'success','YI0QwZ51gQy-EcJ6N05KlTJT',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(19,19,'body',1,0,1791194400000000,'success','_fhO9_yOKClLNPEObkMBCuQt',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(20,20,'body',1,0,1791194400000000,'success','DG4fkmZzrqoWgz0Vpo6ps7G8',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(21,21,'body',1,0,1791194400000000,'success','pZZxMiQrIvxgDdE-7pFYwBrz',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(22,22,'body',1,0,1791194400000000,'success','wcOZTRErOxkT0oYGaLC-DxYT',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(23,23,'body',1,0,1791194400000000,'success','cIDBidFKTpBI0f_vFdVOUb_I',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(24,24,'body',1,0,1791194400000000,'success','POm-htBYrnNZdUipq0C_OZzo',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(25,25,'body',1,0,1791194400000000,'success','QjY4a22UmYlOSNKfv9d0Bc1M',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(26,26,'body',1,0,1791194400000000,'success','4y7QyERu0L-snlve9GzLAkDD',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(27,27,'body',1,0,1791194400000000,'success','V5xWUqNhBx3Mwn1kasfxogfj',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(28,28,'body',1,0,1791194400000000,'success','hKe7t_89M2THymrQIhxCIv93',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(29,29,'body',1,0,1791194400000000,'success','9dHnKiHCj9iIEnpXyPjPoMv2',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(30,33,'body',1,0,1791194400000000,'success','2NHj8hW4ZIK72XgOEctEfdBM',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(31,30,'body',1,0,1791194400000000,'success','1ttZ9p4HNJmQp86NnjifRPoo',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(32,34,'body',1,0,1791194400000000,'success','k9RHIq7ElTz_uwiE-0eoCpqe',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(33,31,'body',1,0,1791194400000000,'success','SKoEnsX2qKtiprf_X488S4lc',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(34,32,'body',1,0,1791194400000000,'success','91icbtuIWNoQzTYv16ds9yZ0',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(35,35,'body',1,0,1791194400000000,'success','sCTX12SJLLw4EI9aZ7WRHH51',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(36,36,'body',1,0,1791194400000000,'success','Pg7uputRQdlUp3FQKAFxG9jr',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(37,37,'body',1,0,1791194400000000,'success','Fr56knjsHq3H_tCbCj7opKRG',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(38,38,'body',1,0,1791194400000000,'success','Rfd8BE4S9s6aor_ncED4M1Tt',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(39,39,'body',1,0,1791194400000000,'success','cmm8-K76zOE-u-WhzuIqesmN',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(40,40,'body',1,0,1791194400000000,'success','GN-nSdqqj0ZomkijI9mVuHJw',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(41,42,'body',1,0,1791194400000000,'success','9amAK8EZsqsfXi8lEuPxFQJo',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(42,43,'body',1,0,1791194400000000,'success','DMcdsKTSnlql55mw1gCIkCEO',0,1791194400000000,1791194400000000,0,NULL,NULL);
INSERT INTO "attempts" VALUES(43,44,'body',1,0,1791194430000000,'failed','O6W-nB_PFqeiVr1a7uDoEefP',0,1791194430000000,1791194430000000,0,'AssertionError: ',NULL);
INSERT INTO "attempts" VALUES(44,48,'body',1,0,1791280800000000,'running','JDzWwMiT83zUwdmlOvC9ucgu',0,1791280800000000,NULL,0,NULL,NULL);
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
INSERT INTO "audit" VALUES(21,1791194400000000,'tester','prune',NULL,NULL,'{"before":"2026-08-16T10:00:00Z"}');
INSERT INTO "audit" VALUES(22,1791194400000000,'simulation','pause','paused',NULL,'{}');
INSERT INTO "audit" VALUES(24,1791194400000000,'simulation','waive','daily','2026-09-20','{"asset":"orders","count":1,"members":["2026-09-20T12:00:00"],"reason":"lost"}');
INSERT INTO "audit" VALUES(26,1791194400000000,'simulation','waive','marked','2026-10-05','{"asset":"orders","count":1,"members":["2026-10-05T00:00:00"],"reason":"lost"}');
INSERT INTO "audit" VALUES(27,1791194400000000,'tester','cancel','marked','2026-09-20','{}');
INSERT INTO "audit" VALUES(30,1791280800000000,'tester','backfill','paused',NULL,'{"backfill":29,"keys":["2026-09-10","2026-09-29"],"which":"all","force":true}');
INSERT INTO "audit" VALUES(31,1791280800000000,'tester','rerun','daily','2026-10-03','{"run":48}');
INSERT INTO "audit" VALUES(32,1791280800000000,'tester','trigger','daily','2026-10-03','{"run":49,"force":true}');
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
INSERT INTO "backfills" VALUES(29,18,'{"which":"all","force":true,"keys":["2026-09-10","2026-09-29"]}',1791280800000000,NULL,NULL,'planned',0);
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
INSERT INTO "counters" VALUES(1,122,4,0,65,63,49,44,44,32);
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
INSERT INTO "dag_states" VALUES(13,0,1,'{"orders":{"earliest":1785542400000000}}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(14,0,1,'{"orders":{"earliest":1785542400000000}}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(15,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(16,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(17,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(18,1,1,'{"orders":{"earliest":1785542400000000}}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(19,0,1,'{}',NULL,NULL,NULL,NULL);
INSERT INTO "dag_states" VALUES(20,0,1,'{"orders":{"earliest":1785542400000000}}',NULL,NULL,NULL,NULL);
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
INSERT INTO "dags" VALUES(13,'daily','{"file":null,"line":null,"id":"daily","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"orders","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"orders":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["daily"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','998792ec6a7c47c79149d6bfe0ed024f',NULL,'[]',1);
INSERT INTO "dags" VALUES(14,'marked','{"file":null,"line":null,"id":"marked","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"orders","on_late":{"type":"MarkStale","options":{}},"inputs":{"orders":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["marked"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','998792ec6a7c47c79149d6bfe0ed024f',NULL,'[]',1);
INSERT INTO "dags" VALUES(15,'report','{"file":null,"line":null,"id":"report","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"daily","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"daily":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["report"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','a64999dca8c89491de29ef29b924cc47',NULL,'[]',1);
INSERT INTO "dags" VALUES(16,'below_marked','{"file":null,"line":null,"id":"below_marked","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"marked","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"marked":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["below_marked"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','edc8b436f46c83e342c13c515d5a9b1b',NULL,'[]',1);
INSERT INTO "dags" VALUES(17,'publish','{"file":null,"line":null,"id":"publish","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"all":["daily","approved"]},"on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"daily":{"type":"IdentityMapper","options":{}},"approved":{"type":"IdentityMapper","options":{}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["publish"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','887794fc60afcdb9e28108813def80e7',NULL,'[]',1);
INSERT INTO "dags" VALUES(18,'paused','{"file":null,"line":null,"id":"paused","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"orders","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"orders":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["paused"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','998792ec6a7c47c79149d6bfe0ed024f',NULL,'[]',1);
INSERT INTO "dags" VALUES(19,'gather','{"file":null,"line":null,"id":"gather","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"loaded","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"loaded":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"FixedKeyMapper","options":{"downstream_key":"all"}},"window":{"type":"RuntimeWindow","options":{"declared_by":"tenants"}}}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["gather"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','bc0746c0f419ba3e4106c1a38049f4d2',NULL,'[]',1);
INSERT INTO "dags" VALUES(20,'removed','{"file":null,"line":null,"id":"removed","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":"orders","on_late":{"type":"Rerun","options":{"delay":30.0}},"inputs":{"orders":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":["removed"],"inlets":[],"retries":0,"retry_delay":300000000}],"format":1}','998792ec6a7c47c79149d6bfe0ed024f',NULL,'[]',0);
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
INSERT INTO "events" VALUES(1,1,'2026-08-01T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1785751200000000,NULL,NULL,0);
INSERT INTO "events" VALUES(5,2,'2026-08-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1785751200000000,1,NULL,0);
INSERT INTO "events" VALUES(11,1,'2026-10-01T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(12,1,'2026-10-01T12:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(13,2,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,7,NULL,0);
INSERT INTO "events" VALUES(14,3,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,8,NULL,0);
INSERT INTO "events" VALUES(15,7,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,9,NULL,0);
INSERT INTO "events" VALUES(16,9,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,10,NULL,0);
INSERT INTO "events" VALUES(17,4,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,11,NULL,0);
INSERT INTO "events" VALUES(18,5,'2026-10-01',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,12,NULL,0);
INSERT INTO "events" VALUES(19,1,'2026-10-02T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(20,1,'2026-10-02T12:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(21,2,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,13,NULL,0);
INSERT INTO "events" VALUES(22,3,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,14,NULL,0);
INSERT INTO "events" VALUES(23,7,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,15,NULL,0);
INSERT INTO "events" VALUES(24,9,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,16,NULL,0);
INSERT INTO "events" VALUES(25,4,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,17,NULL,0);
INSERT INTO "events" VALUES(26,5,'2026-10-02',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,18,NULL,0);
INSERT INTO "events" VALUES(27,1,'2026-10-03T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(28,1,'2026-10-03T12:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(29,2,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,19,NULL,0);
INSERT INTO "events" VALUES(30,3,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,20,NULL,0);
INSERT INTO "events" VALUES(31,7,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,21,NULL,0);
INSERT INTO "events" VALUES(32,9,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,22,NULL,0);
INSERT INTO "events" VALUES(33,4,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,23,NULL,0);
INSERT INTO "events" VALUES(34,5,'2026-10-03',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,24,NULL,0);
INSERT INTO "events" VALUES(35,1,'2026-09-29T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(36,1,'2026-09-29T12:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(37,1,'2026-09-30T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(38,1,'2026-09-30T12:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(39,2,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,25,NULL,0);
INSERT INTO "events" VALUES(40,3,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,26,NULL,0);
INSERT INTO "events" VALUES(41,7,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,27,NULL,0);
INSERT INTO "events" VALUES(42,9,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,28,NULL,0);
INSERT INTO "events" VALUES(43,2,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,29,NULL,0);
INSERT INTO "events" VALUES(44,4,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,33,NULL,0);
INSERT INTO "events" VALUES(45,3,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,30,NULL,0);
INSERT INTO "events" VALUES(46,5,'2026-09-29',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,34,NULL,0);
INSERT INTO "events" VALUES(47,7,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,31,NULL,0);
INSERT INTO "events" VALUES(48,9,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,32,NULL,0);
INSERT INTO "events" VALUES(49,4,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,35,NULL,0);
INSERT INTO "events" VALUES(50,5,'2026-09-30',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,36,NULL,0);
INSERT INTO "events" VALUES(51,1,'2026-10-04T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(52,1,'2026-09-20T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(53,2,'2026-09-20',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,37,NULL,0);
INSERT INTO "events" VALUES(54,4,'2026-09-20',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,38,NULL,0);
INSERT INTO "events" VALUES(55,12,'acme',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(56,12,'bolt',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(57,11,'acme',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(58,1,'2026-10-01T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(59,1,'2026-09-28T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(60,1,'2026-09-28T12:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,NULL,NULL,0);
INSERT INTO "events" VALUES(61,2,'2026-09-28',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,39,NULL,0);
INSERT INTO "events" VALUES(62,3,'2026-09-28',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,40,NULL,0);
INSERT INTO "events" VALUES(63,4,'2026-09-28',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,42,NULL,0);
INSERT INTO "events" VALUES(64,5,'2026-09-28',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791194400000000,43,NULL,0);
INSERT INTO "events" VALUES(65,1,'2026-10-02T00:00:00',NULL,NULL,1,NULL,NULL,NULL,NULL,0,1791280800000000,NULL,NULL,0);
CREATE TABLE files (
	path TEXT NOT NULL, 
	document TEXT, 
	sources TEXT, 
	error TEXT, 
	CONSTRAINT pk_files PRIMARY KEY (path)
);
INSERT INTO "files" VALUES('','{"format":1,"assets":[{"name":"daily"},{"name":"marked"},{"name":"report"},{"name":"below_marked"},{"name":"publish"},{"name":"paused"},{"name":"gather"},{"name":"orders"},{"name":"approved"},{"name":"loaded"},{"name":"tenants"}],"dags":[{"file":null,"line":null,"id":"daily","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"orders"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"daily"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"marked","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"orders"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}},"mappers":[],"on_late":{"type":"MarkStale","options":{}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"marked"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"report","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"daily"},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"report"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"below_marked","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"marked"},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"below_marked"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"publish","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"all":[{"name":"daily"},{"name":"approved"}]},"default_mapper":{"type":"IdentityMapper","options":{}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"publish"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"paused","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"orders"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"StartOfDayMapper","options":{"timezone":"UTC","output_format":"%Y-%m-%d"}},"window":{"type":"DayWindow","options":{"direction":"forward","step":43200}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"paused"}],"inlets":[],"retries":0,"retry_delay":300000000}]},{"file":null,"line":null,"id":"gather","tags":[],"catchup":false,"max_active_runs":16,"schedule":{"kind":"partitioned_assets","condition":{"name":"loaded"},"default_mapper":{"type":"RollupMapper","options":{"upstream_mapper":{"type":"FixedKeyMapper","options":{"downstream_key":"all"}},"window":{"type":"RuntimeWindow","options":{"declared_by":"tenants"}}}},"mappers":[],"on_late":{"type":"Rerun","options":{"delay":30.0}}},"tasks":[{"id":"body","upstream":[],"reads":[],"outlets":[{"name":"gather"}],"inlets":[],"retries":0,"retry_delay":300000000}]}]}',NULL,NULL);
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
INSERT INTO "links" VALUES(10,1,2,5,'2026-08-02',1);
INSERT INTO "links" VALUES(12,1,1,11,'1790812800000000',1);
INSERT INTO "links" VALUES(12,1,1,12,'1790856000000000',1);
INSERT INTO "links" VALUES(12,1,1,58,'1790812800000000',1);
INSERT INTO "links" VALUES(13,1,1,11,'1790812800000000',1);
INSERT INTO "links" VALUES(13,1,1,12,'1790856000000000',1);
INSERT INTO "links" VALUES(13,1,1,58,'1790812800000000',1);
INSERT INTO "links" VALUES(14,1,1,11,'1790812800000000',1);
INSERT INTO "links" VALUES(14,1,1,12,'1790856000000000',1);
INSERT INTO "links" VALUES(14,1,1,58,'1790812800000000',1);
INSERT INTO "links" VALUES(15,1,1,11,'1790812800000000',1);
INSERT INTO "links" VALUES(15,1,1,12,'1790856000000000',1);
INSERT INTO "links" VALUES(16,1,2,13,'2026-10-01',1);
INSERT INTO "links" VALUES(17,1,2,13,'2026-10-01',1);
INSERT INTO "links" VALUES(18,1,3,14,'2026-10-01',1);
INSERT INTO "links" VALUES(19,1,1,19,'1790899200000000',1);
INSERT INTO "links" VALUES(19,1,1,20,'1790942400000000',1);
INSERT INTO "links" VALUES(19,1,1,65,'1790899200000000',1);
INSERT INTO "links" VALUES(20,1,1,19,'1790899200000000',1);
INSERT INTO "links" VALUES(20,1,1,20,'1790942400000000',1);
INSERT INTO "links" VALUES(20,1,1,65,'1790899200000000',1);
INSERT INTO "links" VALUES(21,1,1,19,'1790899200000000',1);
INSERT INTO "links" VALUES(21,1,1,20,'1790942400000000',1);
INSERT INTO "links" VALUES(21,1,1,65,'1790899200000000',1);
INSERT INTO "links" VALUES(22,1,1,19,'1790899200000000',1);
INSERT INTO "links" VALUES(22,1,1,20,'1790942400000000',1);
INSERT INTO "links" VALUES(23,1,2,21,'2026-10-02',1);
INSERT INTO "links" VALUES(24,1,2,21,'2026-10-02',1);
INSERT INTO "links" VALUES(25,1,3,22,'2026-10-02',1);
INSERT INTO "links" VALUES(26,1,1,27,'1790985600000000',1);
INSERT INTO "links" VALUES(26,1,1,28,'1791028800000000',1);
INSERT INTO "links" VALUES(27,1,1,27,'1790985600000000',1);
INSERT INTO "links" VALUES(27,1,1,28,'1791028800000000',1);
INSERT INTO "links" VALUES(28,1,1,27,'1790985600000000',1);
INSERT INTO "links" VALUES(28,1,1,28,'1791028800000000',1);
INSERT INTO "links" VALUES(29,1,1,27,'1790985600000000',1);
INSERT INTO "links" VALUES(29,1,1,28,'1791028800000000',1);
INSERT INTO "links" VALUES(30,1,2,29,'2026-10-03',1);
INSERT INTO "links" VALUES(31,1,2,29,'2026-10-03',1);
INSERT INTO "links" VALUES(32,1,3,30,'2026-10-03',1);
INSERT INTO "links" VALUES(33,1,1,35,'1790640000000000',1);
INSERT INTO "links" VALUES(33,1,1,36,'1790683200000000',1);
INSERT INTO "links" VALUES(34,1,1,35,'1790640000000000',1);
INSERT INTO "links" VALUES(34,1,1,36,'1790683200000000',1);
INSERT INTO "links" VALUES(35,1,1,35,'1790640000000000',1);
INSERT INTO "links" VALUES(35,1,1,36,'1790683200000000',1);
INSERT INTO "links" VALUES(36,1,1,35,'1790640000000000',1);
INSERT INTO "links" VALUES(36,1,1,36,'1790683200000000',1);
INSERT INTO "links" VALUES(37,1,1,37,'1790726400000000',1);
INSERT INTO "links" VALUES(37,1,1,38,'1790769600000000',1);
INSERT INTO "links" VALUES(38,1,1,37,'1790726400000000',1);
INSERT INTO "links" VALUES(38,1,1,38,'1790769600000000',1);
INSERT INTO "links" VALUES(39,1,1,37,'1790726400000000',1);
INSERT INTO "links" VALUES(39,1,1,38,'1790769600000000',1);
INSERT INTO "links" VALUES(40,1,1,37,'1790726400000000',1);
INSERT INTO "links" VALUES(40,1,1,38,'1790769600000000',1);
INSERT INTO "links" VALUES(41,1,2,39,'2026-09-29',1);
INSERT INTO "links" VALUES(42,1,2,39,'2026-09-29',1);
INSERT INTO "links" VALUES(43,1,3,40,'2026-09-29',1);
INSERT INTO "links" VALUES(44,1,2,43,'2026-09-30',1);
INSERT INTO "links" VALUES(45,1,2,43,'2026-09-30',1);
INSERT INTO "links" VALUES(46,1,3,45,'2026-09-30',1);
INSERT INTO "links" VALUES(47,1,1,51,'1791072000000000',1);
INSERT INTO "links" VALUES(48,1,1,51,'1791072000000000',1);
INSERT INTO "links" VALUES(49,1,1,51,'1791072000000000',1);
INSERT INTO "links" VALUES(50,1,1,52,'1789862400000000',1);
INSERT INTO "links" VALUES(51,1,1,52,'1789862400000000',1);
INSERT INTO "links" VALUES(52,1,1,52,'1789862400000000',1);
INSERT INTO "links" VALUES(53,1,2,53,'2026-09-20',1);
INSERT INTO "links" VALUES(54,1,2,53,'2026-09-20',1);
INSERT INTO "links" VALUES(56,1,11,57,'acme',1);
INSERT INTO "links" VALUES(57,1,1,59,'1790553600000000',1);
INSERT INTO "links" VALUES(57,1,1,60,'1790596800000000',1);
INSERT INTO "links" VALUES(58,1,1,59,'1790553600000000',1);
INSERT INTO "links" VALUES(58,1,1,60,'1790596800000000',1);
INSERT INTO "links" VALUES(59,1,1,59,'1790553600000000',1);
INSERT INTO "links" VALUES(59,1,1,60,'1790596800000000',1);
INSERT INTO "links" VALUES(60,1,2,61,'2026-09-28',1);
INSERT INTO "links" VALUES(61,1,2,61,'2026-09-28',1);
INSERT INTO "links" VALUES(62,1,3,62,'2026-09-28',1);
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
INSERT INTO "members" VALUES(56,11,'acme',0,'acme');
INSERT INTO "members" VALUES(56,11,'bolt',1,'bolt');
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	dag_id INTEGER NOT NULL, 
	"key" TEXT, 
	run_id INTEGER, 
	CONSTRAINT pk_outbox PRIMARY KEY (id)
);
INSERT INTO "outbox" VALUES(28,1791194430000000,'failed',13,'2026-10-01',44);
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
INSERT INTO "partitions" VALUES(1,13,'2026-08-01',1,1785751200000000,1785542400000000,1785542400000000,1785628800000000,'UTC','skipped',0,NULL,NULL,NULL,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(2,14,'2026-08-01',1,1785751200000000,1785542400000000,1785542400000000,1785628800000000,'UTC','skipped',0,NULL,NULL,NULL,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(3,18,'2026-08-01',1,1785751200000000,1785542400000000,1785542400000000,1785628800000000,'UTC','skipped',0,NULL,NULL,NULL,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(4,20,'2026-08-01',1,1785751200000000,1785542400000000,1785542400000000,1785628800000000,'UTC','skipped',0,NULL,NULL,NULL,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(5,13,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','success',1,NULL,NULL,1785751200000000,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(6,14,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','success',1,NULL,NULL,1785751200000000,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(7,18,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','success',1,NULL,NULL,1785751200000000,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(8,20,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','success',1,NULL,NULL,1785751200000000,0,0,0,0,0,1,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(9,15,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','success',1,NULL,NULL,1785751200000000,0,0,0,0,0,1,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(10,17,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(11,16,'2026-08-02',1,1785751200000000,1785628800000000,1785628800000000,1785715200000000,'UTC','success',1,NULL,NULL,1785751200000000,0,0,0,0,0,1,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(12,13,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','failed',2,NULL,NULL,1791194400000000,0,0,0,0,1,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(13,14,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','success',1,NULL,NULL,1791194400000000,1,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(14,18,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','queued',2,NULL,NULL,1791194400000000,1,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(15,20,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(16,17,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(17,15,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(18,16,'2026-10-01',1,1791194400000000,1790812800000000,1790812800000000,1790899200000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(19,13,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,1791280830000000,1791280830000000,1791194400000000,1,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(20,14,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,NULL,NULL,1791194400000000,1,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(21,18,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,1791280830000000,1791280830000000,1791194400000000,1,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(22,20,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(23,17,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(24,15,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(25,16,'2026-10-02',1,1791194400000000,1790899200000000,1790899200000000,1790985600000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(26,13,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','running',2,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(27,14,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(28,18,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(29,20,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(30,17,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(31,15,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(32,16,'2026-10-03',1,1791194400000000,1790985600000000,1790985600000000,1791072000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(33,13,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(34,14,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(35,18,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','queued',2,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(36,20,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(37,13,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(38,14,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(39,18,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(40,20,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(41,17,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(42,15,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(43,16,'2026-09-29',1,1791194400000000,1790640000000000,1790640000000000,1790726400000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(44,17,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(45,15,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(46,16,'2026-09-30',1,1791194400000000,1790726400000000,1790726400000000,1790812800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(47,13,'2026-10-04',1,1791194400000000,1791072000000000,1791072000000000,1791158400000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(48,14,'2026-10-04',1,1791194400000000,1791072000000000,1791072000000000,1791158400000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(49,18,'2026-10-04',1,1791194400000000,1791072000000000,1791072000000000,1791158400000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(50,13,'2026-09-20',1,1791194400000000,1789862400000000,1789862400000000,1789948800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","differs":"2","counts":[1,1,2]}}');
INSERT INTO "partitions" VALUES(51,14,'2026-09-20',1,1791194400000000,1789862400000000,1789862400000000,1789948800000000,'UTC','cancelled',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,0,2],"missing":["2026-09-20T12:00:00"]}}');
INSERT INTO "partitions" VALUES(52,18,'2026-09-20',1,1791194400000000,1789862400000000,1789862400000000,1789948800000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(53,15,'2026-09-20',1,1791194400000000,1789862400000000,1789862400000000,1789948800000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(54,17,'2026-09-20',1,1791194400000000,1789862400000000,1789862400000000,1789948800000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(55,14,'2026-10-05',1,1791194400000000,1791158400000000,1791158400000000,1791244800000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"1","differs":"1","counts":[0,1,2]}}');
INSERT INTO "partitions" VALUES(56,19,'all',1,1791194400000000,NULL,NULL,NULL,NULL,'waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"loaded":{"done":"1","declared":"3","numbered":2,"counts":[1,0,2]}}');
INSERT INTO "partitions" VALUES(57,13,'2026-09-28',1,1791194400000000,1790553600000000,1790553600000000,1790640000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(58,14,'2026-09-28',1,1791194400000000,1790553600000000,1790553600000000,1790640000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(59,18,'2026-09-28',1,1791194400000000,1790553600000000,1790553600000000,1790640000000000,'UTC','queued',1,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"done":"3","counts":[2,0,2]}}');
INSERT INTO "partitions" VALUES(60,15,'2026-09-28',1,1791194400000000,1790553600000000,1790553600000000,1790640000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(61,17,'2026-09-28',1,1791194400000000,1790553600000000,1790553600000000,1790640000000000,'UTC','waiting',0,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"daily":{"done":"1","counts":[1,0,1]},"approved":{"counts":[0,0,1]}}');
INSERT INTO "partitions" VALUES(62,16,'2026-09-28',1,1791194400000000,1790553600000000,1790553600000000,1790640000000000,'UTC','success',1,NULL,NULL,1791194400000000,0,0,0,0,0,0,0,NULL,'{"marked":{"done":"1","counts":[1,0,1]}}');
INSERT INTO "partitions" VALUES(63,18,'2026-09-10',1,1791280800000000,1788998400000000,1788998400000000,1789084800000000,'UTC','queued',1,NULL,NULL,NULL,0,0,0,0,0,0,0,NULL,'{"orders":{"counts":[0,0,2],"missing":["2026-09-10T00:00:00","2026-09-10T12:00:00"]}}');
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
INSERT INTO "runs" VALUES(1,13,5,'2026-08-02',1,'ready',0,1785628800000000,1785751200000000,NULL,'waiting','success',1785751200000000,1785751200000000,1,1,4,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(2,14,6,'2026-08-02',1,'ready',0,1785628800000000,1785751200000000,NULL,'waiting','success',1785751200000000,1785751200000000,2,1,5,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(3,18,7,'2026-08-02',1,'ready',0,1785628800000000,1785751200000000,NULL,'waiting','success',1785751200000000,1785751200000000,3,1,6,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(4,20,8,'2026-08-02',1,'ready',0,1785628800000000,1785751200000000,NULL,'waiting','success',1785751200000000,1785751200000000,4,1,7,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(5,15,9,'2026-08-02',1,'ready',0,1785628800000000,1785751200000000,NULL,'waiting','success',1785751200000000,1785751200000000,5,1,8,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(6,16,11,'2026-08-02',1,'ready',0,1785628800000000,1785751200000000,NULL,'waiting','success',1785751200000000,1785751200000000,6,1,9,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(7,13,12,'2026-10-01',1,'ready',0,1790812800000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,7,1,12,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(8,14,13,'2026-10-01',1,'ready',0,1790812800000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,8,1,13,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(9,18,14,'2026-10-01',1,'ready',0,1790812800000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,9,1,14,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(10,20,15,'2026-10-01',1,'ready',0,1790812800000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,10,1,15,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(11,15,17,'2026-10-01',1,'ready',0,1790812800000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,11,1,16,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(12,16,18,'2026-10-01',1,'ready',0,1790812800000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,12,1,17,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(13,13,19,'2026-10-02',1,'ready',0,1790899200000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,13,1,20,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(14,14,20,'2026-10-02',1,'ready',0,1790899200000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,14,1,21,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(15,18,21,'2026-10-02',1,'ready',0,1790899200000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,15,1,22,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(16,20,22,'2026-10-02',1,'ready',0,1790899200000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,16,1,23,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(17,15,24,'2026-10-02',1,'ready',0,1790899200000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,17,1,24,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(18,16,25,'2026-10-02',1,'ready',0,1790899200000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,18,1,25,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(19,13,26,'2026-10-03',1,'ready',0,1790985600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,19,1,28,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(20,14,27,'2026-10-03',1,'ready',0,1790985600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,20,1,29,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(21,18,28,'2026-10-03',1,'ready',0,1790985600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,21,1,30,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(22,20,29,'2026-10-03',1,'ready',0,1790985600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,22,1,31,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(23,15,31,'2026-10-03',1,'ready',0,1790985600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,23,1,32,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(24,16,32,'2026-10-03',1,'ready',0,1790985600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,24,1,33,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(25,13,33,'2026-09-29',1,'ready',0,1790640000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,25,1,38,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(26,14,34,'2026-09-29',1,'ready',0,1790640000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,26,1,39,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(27,18,35,'2026-09-29',1,'ready',0,1790640000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,27,1,40,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(28,20,36,'2026-09-29',1,'ready',0,1790640000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,28,1,41,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(29,13,37,'2026-09-30',1,'ready',0,1790726400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,29,1,42,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(30,14,38,'2026-09-30',1,'ready',0,1790726400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,31,1,44,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(31,18,39,'2026-09-30',1,'ready',0,1790726400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,33,1,46,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(32,20,40,'2026-09-30',1,'ready',0,1790726400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,34,1,47,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(33,15,42,'2026-09-29',1,'ready',0,1790640000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,30,1,43,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(34,16,43,'2026-09-29',1,'ready',0,1790640000000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,32,1,45,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(35,15,45,'2026-09-30',1,'ready',0,1790726400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,35,1,48,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(36,16,46,'2026-09-30',1,'ready',0,1790726400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,36,1,49,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(37,13,50,'2026-09-20',1,'ready',0,1789862400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,37,1,52,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(38,15,53,'2026-09-20',1,'ready',0,1789862400000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,38,1,53,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(39,13,57,'2026-09-28',1,'ready',0,1790553600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,39,1,60,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(40,14,58,'2026-09-28',1,'ready',0,1790553600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,40,1,61,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(41,18,59,'2026-09-28',1,'ready',0,1790553600000000,1791194400000000,NULL,'waiting','queued',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(42,15,60,'2026-09-28',1,'ready',0,1790553600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,41,1,62,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(43,16,62,'2026-09-28',1,'ready',0,1790553600000000,1791194400000000,NULL,'waiting','success',1791194400000000,1791194400000000,42,1,63,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(44,13,12,'2026-10-01',2,'late_data',0,1790812800000000,1791194430000000,NULL,'success','failed',1791194430000000,1791194430000000,43,1,64,0,'body: AssertionError: ',NULL,NULL);
INSERT INTO "runs" VALUES(45,18,14,'2026-10-01',2,'late_data',0,1790812800000000,1791194430000000,NULL,'success','queued',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(46,18,63,'2026-09-10',1,'backfill',1,1788998400000000,1791280800000000,29,NULL,'queued',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(47,18,35,'2026-09-29',2,'backfill',1,1790640000000000,1791280800000000,29,'success','queued',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(48,13,26,'2026-10-03',2,'rerun',0,1790985600000000,1791280800000000,NULL,'success','running',1791280800000000,NULL,44,1,64,0,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(49,13,NULL,'2026-10-03',0,'trigger',2,1790985600000000,1791280800000000,NULL,NULL,'queued',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL);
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
INSERT INTO "waivers" VALUES(23,50,'orders','[{"key":"2026-09-20T12:00:00","start":1789905600000000,"end":1789948800000000}]','lost','simulation',1791194400000000);
INSERT INTO "waivers" VALUES(25,55,'orders','[{"key":"2026-10-05T00:00:00","start":1791158400000000,"end":1791201600000000}]','lost','simulation',1791194400000000);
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
CREATE INDEX ix_partitions_due ON partitions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_partitions_state ON partitions (dag_id, state, "key");
CREATE INDEX ix_partitions_flagged ON partitions (dag_id, "key") WHERE (stale OR overdue OR partial);
CREATE INDEX ix_partitions_waiting ON partitions (dag_id, end_at, id) WHERE state = 'waiting';
CREATE INDEX ix_partitions_date ON partitions (dag_id, date, id) WHERE date IS NOT NULL;
CREATE INDEX ix_turns_order ON turns (priority, turn);
CREATE INDEX ix_audit_dag ON audit (dag, id);
CREATE INDEX ix_dag_states_due ON dag_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_waivers_partition ON waivers (partition_id);
CREATE INDEX ix_runs_running ON runs (dag_id) WHERE state = 'running';
CREATE UNIQUE INDEX uq_runs_name ON runs (dag_id, name) WHERE name IS NOT NULL;
CREATE UNIQUE INDEX uq_runs_live ON runs (partition_id) WHERE state IN ('queued', 'running');
CREATE INDEX ix_runs_queued ON runs (dag_id, priority, sort_at, id) WHERE state = 'queued';
CREATE INDEX ix_runs_backfill ON runs (backfill_id, state) WHERE backfill_id IS NOT NULL;
CREATE INDEX ix_runs_dag ON runs (dag_id, id);
CREATE INDEX ix_backfills_due ON backfills (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_attempts_running ON attempts (owner) WHERE state = 'running';
CREATE INDEX ix_attempts_ready ON attempts (priority, due_at) WHERE state = 'ready';
COMMIT;
