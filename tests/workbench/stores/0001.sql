-- A store as the first release wrote it, from simulated data. Never edit or regenerate it.
BEGIN TRANSACTION;
CREATE TABLE accounts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	CONSTRAINT uq_accounts_name UNIQUE (name)
);
INSERT INTO "accounts" VALUES(1,'editor','editor','scrypt$16384$8$5$79f8e9a3eb5f62b8cc4f4ec75b55b590$5c039169bc5abf6217bc608496c15036643a391ad33f37664e6fc82cb86c4c292bfd4a75fcf8dfffd78ff1150ab9e253fe4eab62f7bfa3e24d7eb6d08720ab3d');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE facts (
	sheet_id INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	term TEXT NOT NULL, 
	ending TEXT NOT NULL, 
	cells TEXT NOT NULL, 
	CONSTRAINT pk_facts PRIMARY KEY (sheet_id, rank), 
	CONSTRAINT fk_facts_sheet_id FOREIGN KEY(sheet_id) REFERENCES sheets (id) ON DELETE CASCADE
);
INSERT INTO "facts" VALUES(1,0,'l1/u01/7','1/7','{"order":1,"line":"L1","unit":"U01","position":"07","status":"suspect","score":1.0,"kind":"scatter","reason":{"en":"Adds a scatter of 0.436% (0.331 to 0.541). It shows at Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L.","zh":"附加标准差 0.436%（0.331～0.541）。见于负载点 Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L。"},"advice":"current","since":null,"size":0.436238,"size_low":0.331447,"size_high":0.541029,"load_points":"Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L","change":null,"change_low":null,"change_high":null,"meters":28,"hits":null,"failed":3,"mishaps":0,"to_retest":28,"_detail":1}');
INSERT INTO "facts" VALUES(1,1,'l1/u01/3','1/3','{"order":2,"line":"L1","unit":"U01","position":"03","status":"suspect","score":1.0,"kind":"offset","reason":{"en":"Reads -0.183% off its neighbours (-0.211 to -0.155). It shows at Imax 1.0, Imax 0.5L. It began about 2025-03-12.","zh":"比相邻表位偏移 -0.183%（-0.211～-0.155）。见于负载点 Imax 1.0, Imax 0.5L。约始于 2025-03-12。"},"advice":"current","since":"2025-03-12T09:45:16","size":-0.182613,"size_low":-0.210629,"size_high":-0.154598,"load_points":"Imax 1.0, Imax 0.5L","change":null,"change_low":null,"change_high":null,"meters":28,"hits":null,"failed":0,"mishaps":0,"to_retest":0,"_detail":2}');
INSERT INTO "facts" VALUES(2,0,'l1/u01/7','1/7','{"line":"L1","unit":"U01","position":"07","status":"suspect","score":1.0,"kind":"scatter","since":null,"reason":{"en":"Adds a scatter of 0.436% (0.331 to 0.541). It shows at Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L.","zh":"附加标准差 0.436%（0.331～0.541）。见于负载点 Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L。"},"cause":"current","size":0.436238,"size_low":0.331447,"size_high":0.541029,"load_points":"Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L","meters":28,"hits":null,"failed":3,"mishaps":0,"to_retest":28,"detectable":0.0304956,"verdict":null,"checked_at":null,"_detail":1}');
INSERT INTO "facts" VALUES(2,1,'l1/u01/3','1/3','{"line":"L1","unit":"U01","position":"03","status":"suspect","score":1.0,"kind":"offset","since":"2025-03-12T09:45:16","reason":{"en":"Reads -0.183% off its neighbours (-0.211 to -0.155). It shows at Imax 1.0, Imax 0.5L. It began about 2025-03-12.","zh":"比相邻表位偏移 -0.183%（-0.211～-0.155）。见于负载点 Imax 1.0, Imax 0.5L。约始于 2025-03-12。"},"cause":"current","size":-0.182613,"size_low":-0.210629,"size_high":-0.154598,"load_points":"Imax 1.0, Imax 0.5L","meters":28,"hits":null,"failed":0,"mishaps":0,"to_retest":0,"detectable":0.0304956,"verdict":null,"checked_at":null,"_detail":2}');
INSERT INTO "facts" VALUES(2,2,'l1/u01/8','1/8','{"line":"L1","unit":"U01","position":"08","status":"sound","score":0.0107911,"kind":null,"since":null,"reason":{"en":"Reads like its neighbours.","zh":"与相邻表位一致。"},"cause":null,"size":null,"size_low":null,"size_high":null,"load_points":null,"meters":25,"hits":null,"failed":1,"mishaps":0,"to_retest":0,"detectable":0.0312832,"verdict":null,"checked_at":null,"_detail":3}');
INSERT INTO "facts" VALUES(3,0,'l1/u01','u01','{"line":"L1","unit":"U01","status":"sound","score":0.054395,"offset":null,"reason":{"en":"Its level is steady.","zh":"误差水平稳定。"},"kind":null,"since":null,"change":null,"change_low":null,"change_high":null,"noise":1.0,"runs":9,"_detail":0}');
INSERT INTO "facts" VALUES(4,0,'3130001001250000000008','008','{"meter_id":"3130001001250000000008","direction":"wrongly_passed","line":"L1","unit":"U01","position":"07","batch":"B0103","tested_at":"2025-03-11T09:27:46","load_point":"Imax 0.5L","error":0.5836,"corrected_low":-1.0395,"corrected_high":2.2067,"limit":1.0,"reason":{"en":"Tested on a position with a fault. It passed with +0.58% at Imax 0.5L, but its own error may be -1.04 to +2.21% (limit ±1.00).","zh":"检定所在表位有故障。Imax 0.5L 点误差 +0.58%，判为合格，但实际误差可能为 -1.04～+2.21%（误差限 ±1.00）。"},"_detail":1}');
INSERT INTO "facts" VALUES(4,1,'3130001001250000000013','013','{"meter_id":"3130001001250000000013","direction":"wrongly_passed","line":"L1","unit":"U01","position":"07","batch":"B0102","tested_at":"2025-03-14T10:56:16","load_point":"Imax 1.0","error":0.29,"corrected_low":-1.3538,"corrected_high":1.9338,"limit":1.0,"reason":{"en":"Tested on a position with a fault. It passed with +0.29% at Imax 1.0, but its own error may be -1.35 to +1.93% (limit ±1.00).","zh":"检定所在表位有故障。Imax 1.0 点误差 +0.29%，判为合格，但实际误差可能为 -1.35～+1.93%（误差限 ±1.00）。"},"_detail":1}');
INSERT INTO "facts" VALUES(4,2,'3130001001250000000016','016','{"meter_id":"3130001001250000000016","direction":"wrongly_passed","line":"L1","unit":"U01","position":"07","batch":"B0103","tested_at":"2025-03-11T16:35:35","load_point":"Imax 1.0","error":0.9577,"corrected_low":-0.6861,"corrected_high":2.6015,"limit":1.0,"reason":{"en":"Tested on a position with a fault. It passed with +0.96% at Imax 1.0, but its own error may be -0.69 to +2.60% (limit ±1.00).","zh":"检定所在表位有故障。Imax 1.0 点误差 +0.96%，判为合格，但实际误差可能为 -0.69～+2.60%（误差限 ±1.00）。"},"_detail":1}');
CREATE TABLE findings (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	queue TEXT NOT NULL, 
	demo BOOLEAN NOT NULL, 
	subject TEXT NOT NULL, 
	episode INTEGER NOT NULL, 
	term TEXT NOT NULL, 
	place TEXT NOT NULL, 
	state TEXT NOT NULL, 
	change TEXT NOT NULL, 
	claim TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	raised_in INTEGER, 
	sheet_id INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	cells TEXT NOT NULL, 
	checked_at DATETIME, 
	CONSTRAINT fk_findings_raised_in FOREIGN KEY(raised_in) REFERENCES runs (id), 
	CONSTRAINT fk_findings_sheet_id FOREIGN KEY(sheet_id) REFERENCES sheets (id), 
	CONSTRAINT uq_findings_queue UNIQUE (queue, demo, subject, episode)
);
INSERT INTO "findings" VALUES(1,'bench',0,'L1U0107',1,'l1/u01/7','l1/u01','repaired','new','scatter','cbbd76500034ef27ab06379561fa7c87c4cc9e480ed9c4c37a3f468768b0f9cc',1,1,0,'{"order":1,"line":"L1","unit":"U01","position":"07","status":"suspect","score":1.0,"kind":"scatter","reason":{"en":"Adds a scatter of 0.436% (0.331 to 0.541). It shows at Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L.","zh":"附加标准差 0.436%（0.331～0.541）。见于负载点 Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L。"},"advice":"current","since":null,"size":0.436238,"size_low":0.331447,"size_high":0.541029,"load_points":"Imax 1.0, 0.5Imax 1.0, Imax 0.5L, 0.5Imax 0.5L","change":null,"change_low":null,"change_high":null,"meters":28,"hits":null,"failed":3,"mishaps":0,"to_retest":28,"_detail":1}','2025-04-02 23:59:59.000000');
INSERT INTO "findings" VALUES(2,'bench',0,'L1U0103',1,'l1/u01/3','l1/u01','open','new','offset','cbbd76500034ef27ab06379561fa7c87c4cc9e480ed9c4c37a3f468768b0f9cc',1,1,1,'{"order":2,"line":"L1","unit":"U01","position":"03","status":"suspect","score":1.0,"kind":"offset","reason":{"en":"Reads -0.183% off its neighbours (-0.211 to -0.155). It shows at Imax 1.0, Imax 0.5L. It began about 2025-03-12.","zh":"比相邻表位偏移 -0.183%（-0.211～-0.155）。见于负载点 Imax 1.0, Imax 0.5L。约始于 2025-03-12。"},"advice":"current","since":"2025-03-12T09:45:16","size":-0.182613,"size_low":-0.210629,"size_high":-0.154598,"load_points":"Imax 1.0, Imax 0.5L","change":null,"change_low":null,"change_high":null,"meters":28,"hits":null,"failed":0,"mishaps":0,"to_retest":0,"_detail":2}',NULL);
CREATE TABLE layouts (
	layout TEXT NOT NULL, 
	correction JSON NOT NULL, 
	CONSTRAINT pk_layouts PRIMARY KEY (layout)
);
INSERT INTO "layouts" VALUES('fa14cb2fabc60f58e5672dc3d6e85f162dc11220bcdd90cbbe77ec81972b086c','{"columns": {"dev": "error"}}');
CREATE TABLE mentions (
	sheet_id INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	term TEXT NOT NULL, 
	CONSTRAINT pk_mentions PRIMARY KEY (sheet_id, rank, term), 
	CONSTRAINT fk_mentions_sheet_id FOREIGN KEY(sheet_id, rank) REFERENCES facts (sheet_id, rank) ON DELETE CASCADE
);
INSERT INTO "mentions" VALUES(1,0,'l1/u01');
INSERT INTO "mentions" VALUES(1,1,'l1/u01');
INSERT INTO "mentions" VALUES(2,0,'l1/u01');
INSERT INTO "mentions" VALUES(2,1,'l1/u01');
INSERT INTO "mentions" VALUES(2,2,'l1/u01');
INSERT INTO "mentions" VALUES(4,0,'b0103');
INSERT INTO "mentions" VALUES(4,0,'l1/u01/7');
INSERT INTO "mentions" VALUES(4,1,'b0102');
INSERT INTO "mentions" VALUES(4,1,'l1/u01/7');
INSERT INTO "mentions" VALUES(4,2,'b0103');
INSERT INTO "mentions" VALUES(4,2,'l1/u01/7');
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	analysis TEXT NOT NULL, 
	method TEXT NOT NULL, 
	state TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	demo BOOLEAN NOT NULL, 
	trial BOOLEAN NOT NULL, 
	request JSON NOT NULL, 
	requested_by TEXT NOT NULL, 
	requested_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	progress JSON, 
	outcome JSON
);
INSERT INTO "runs" VALUES(1,'bench','signatures','done','workbench','00f4f979536043e8a623946cfbcc199a',0,0,'{"analysis": "bench", "files": {"errors": [1]}, "runs": {}, "method": null, "seed": 0, "options": {}, "trial": false}','','2027-01-04 14:28:35.122593','2027-01-04 14:28:36.795736',NULL,'{"answer": [{"en": "Suspect positions: 2 of 8.", "zh": "8 \u4e2a\u8868\u4f4d\u4e2d\u6709 2 \u4e2a\u7591\u4f3c\u6545\u969c\u3002"}, {"en": "Meters whose verdict this may have changed: 28.", "zh": "28 \u53ea\u7535\u80fd\u8868\u7684\u68c0\u5b9a\u7ed3\u8bba\u53ef\u80fd\u53d7\u5230\u5f71\u54cd\u3002"}], "actions": [{"en": "Take the suspect positions (2) out of use and inspect them in the order of the work list, starting with position L1 / U01 / 07, position L1 / U01 / 03.", "zh": "\u505c\u7528 2 \u4e2a\u7591\u4f3c\u6545\u969c\u8868\u4f4d\uff0c\u6309\u5de5\u4f5c\u6e05\u5355\u987a\u5e8f\u68c0\u67e5\uff0c\u5148\u67e5\u8868\u4f4d L1 / U01 / 07\u3001\u8868\u4f4d L1 / U01 / 03\u3002"}, {"en": "Retest the listed meters on a sound position. Perhaps wrongly passed: 25; perhaps wrongly rejected: 3; no result: 0.", "zh": "\u5728\u6b63\u5e38\u8868\u4f4d\u4e0a\u590d\u68c0\u6e05\u5355\u4e2d\u7684\u7535\u80fd\u8868\uff1a\u53ef\u80fd\u8bef\u5224\u5408\u683c 25 \u53ea\uff0c\u53ef\u80fd\u8bef\u5224\u4e0d\u5408\u683c 3 \u53ea\uff0c\u65e0\u7ed3\u679c 0 \u53ea\u3002"}, {"en": "Record what each inspection finds, with its time, in the workbench or in a file for --verdicts.", "zh": "\u8bb0\u5f55\u6bcf\u4e2a\u8868\u4f4d\u7684\u6838\u67e5\u7ed3\u8bba\u548c\u65f6\u95f4\uff0c\u53ef\u5728\u5de5\u4f5c\u53f0\u5f55\u5165\uff0c\u6216\u5199\u5165\u6587\u4ef6\u901a\u8fc7 --verdicts \u63d0\u4f9b\u3002"}], "figures": [{"label": {"en": "Suspect positions", "zh": "\u7591\u4f3c\u6545\u969c\u8868\u4f4d"}, "value": {"en": "2", "zh": "2"}, "tone": "bad"}, {"label": {"en": "Cannot tell", "zh": "\u65e0\u6cd5\u5224\u65ad"}, "value": {"en": "0", "zh": "0"}, "tone": null}, {"label": {"en": "Sound positions", "zh": "\u6b63\u5e38\u8868\u4f4d"}, "value": {"en": "6", "zh": "6"}, "tone": "good"}, {"label": {"en": "Suspect units", "zh": "\u7591\u4f3c\u5f02\u5e38\u5355\u5143"}, "value": {"en": "0", "zh": "0"}, "tone": null}, {"label": {"en": "Meters to retest", "zh": "\u5f85\u590d\u68c0\u7535\u80fd\u8868"}, "value": {"en": "28", "zh": "28"}, "tone": "bad"}], "tables": [{"file": "inspect.csv", "title": {"en": "Work list", "zh": "\u5de5\u4f5c\u6e05\u5355"}, "rows": 2}, {"file": "positions.csv", "title": {"en": "All positions", "zh": "\u5168\u90e8\u8868\u4f4d"}, "rows": 8}, {"file": "units.csv", "title": {"en": "Units", "zh": "\u68c0\u5b9a\u5355\u5143"}, "rows": 1}, {"file": "retest.csv", "title": {"en": "Meters to retest", "zh": "\u5f85\u590d\u68c0\u7535\u80fd\u8868"}, "rows": 28}], "sources": [{"name": "errors.csv", "kind": "errors"}], "left_out": 0, "version": "0.1.0", "digest": "cbbd76500034ef27ab06379561fa7c87c4cc9e480ed9c4c37a3f468768b0f9cc"}');
INSERT INTO "runs" VALUES(2,'bench','signatures','failed','workbench','00f4f979536043e8a623946cfbcc199a',0,0,'{"analysis": "bench", "files": {"errors": [1]}, "runs": {}, "method": null, "seed": 0, "options": {"accuracy_class": "?"}, "trial": false}','','2027-01-04 14:28:37.010869','2027-01-04 14:28:37.164100',NULL,'{"problems": [{"en": "--accuracy-class: \u201c?\u201d is no accuracy class. Write it as B, 1, 0.5S or B(2).", "zh": "--accuracy-class\uff1a\u201c?\u201d\u4e0d\u662f\u51c6\u786e\u5ea6\u7b49\u7ea7\uff0c\u8bf7\u5199\u6210 B\u30011\u30010.5S \u6216 B(2) \u7684\u5f62\u5f0f\u3002"}]}');
CREATE TABLE sheets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	subject_kind TEXT NOT NULL, 
	description JSON NOT NULL, 
	CONSTRAINT fk_sheets_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "sheets" VALUES(1,1,'inspect','position','{"title": {"en": "Work list", "zh": "\u5de5\u4f5c\u6e05\u5355"}, "columns": [{"name": "order", "label": {"en": "No.", "zh": "\u5e8f\u53f7"}, "shown": true, "format": "d", "codes": null, "is_time": false}, {"name": "line", "label": {"en": "Line", "zh": "\u68c0\u5b9a\u7ebf"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "unit", "label": {"en": "Unit", "zh": "\u68c0\u5b9a\u5355\u5143"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "position", "label": {"en": "Position", "zh": "\u8868\u4f4d\u53f7"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "status", "label": {"en": "Status", "zh": "\u72b6\u6001"}, "shown": true, "format": null, "codes": {"suspect": {"en": "suspect", "zh": "\u7591\u4f3c\u6545\u969c"}}, "is_time": false}, {"name": "score", "label": {"en": "Score", "zh": "\u8bc4\u5206"}, "shown": true, "format": ".0%", "codes": null, "is_time": false}, {"name": "kind", "label": {"en": "Kind", "zh": "\u6545\u969c\u7c7b\u578b"}, "shown": true, "format": null, "codes": {"scatter": {"en": "scatter", "zh": "\u79bb\u6563"}, "offset": {"en": "offset", "zh": "\u504f\u79fb"}}, "is_time": false}, {"name": "reason", "label": {"en": "Reason", "zh": "\u4f9d\u636e"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "advice", "label": {"en": "Check", "zh": "\u68c0\u67e5\u5185\u5bb9"}, "shown": true, "format": null, "codes": {"current": {"en": "current pins: wear, rust, pressure", "zh": "\u7535\u6d41\u63a5\u7ebf\u67f1\uff1a\u78e8\u635f\u3001\u9508\u8680\u3001\u538b\u529b"}}, "is_time": false}, {"name": "since", "label": {"en": "Since", "zh": "\u8d77\u59cb\u65f6\u95f4"}, "shown": false, "format": null, "codes": null, "is_time": true}, {"name": "size", "label": {"en": "Size (%)", "zh": "\u6545\u969c\u91cf\uff08%\uff09"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "size_low", "label": {"en": "Size, from", "zh": "\u6545\u969c\u91cf\u4e0b\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "size_high", "label": {"en": "Size, to", "zh": "\u6545\u969c\u91cf\u4e0a\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "load_points", "label": {"en": "Shows at", "zh": "\u6d89\u53ca\u8d1f\u8f7d\u70b9"}, "shown": false, "format": null, "codes": null, "is_time": false}, {"name": "change", "label": {"en": "Change (%)", "zh": "\u53d8\u5316\u91cf\uff08%\uff09"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "change_low", "label": {"en": "Change, from", "zh": "\u53d8\u5316\u91cf\u4e0b\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "change_high", "label": {"en": "Change, to", "zh": "\u53d8\u5316\u91cf\u4e0a\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "meters", "label": {"en": "Meters", "zh": "\u68c0\u5b9a\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "hits", "label": {"en": "Meters hit", "zh": "\u53d7\u5f71\u54cd\u8868\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "failed", "label": {"en": "Failed", "zh": "\u4e0d\u5408\u683c\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "mishaps", "label": {"en": "No result or overturned", "zh": "\u65e0\u7ed3\u679c\u6216\u590d\u68c0\u5408\u683c\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "to_retest", "label": {"en": "To retest", "zh": "\u5f85\u590d\u68c0\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}]}');
INSERT INTO "sheets" VALUES(2,1,'positions','position','{"title": {"en": "All positions", "zh": "\u5168\u90e8\u8868\u4f4d"}, "columns": [{"name": "line", "label": {"en": "Line", "zh": "\u68c0\u5b9a\u7ebf"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "unit", "label": {"en": "Unit", "zh": "\u68c0\u5b9a\u5355\u5143"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "position", "label": {"en": "Position", "zh": "\u8868\u4f4d\u53f7"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "status", "label": {"en": "Status", "zh": "\u72b6\u6001"}, "shown": true, "format": null, "codes": {"suspect": {"en": "suspect", "zh": "\u7591\u4f3c\u6545\u969c"}, "sound": {"en": "sound", "zh": "\u6b63\u5e38"}}, "is_time": false}, {"name": "score", "label": {"en": "Score", "zh": "\u8bc4\u5206"}, "shown": true, "format": ".0%", "codes": null, "is_time": false}, {"name": "kind", "label": {"en": "Kind", "zh": "\u6545\u969c\u7c7b\u578b"}, "shown": false, "format": null, "codes": {"scatter": {"en": "scatter", "zh": "\u79bb\u6563"}, "offset": {"en": "offset", "zh": "\u504f\u79fb"}}, "is_time": false}, {"name": "since", "label": {"en": "Since", "zh": "\u8d77\u59cb\u65f6\u95f4"}, "shown": false, "format": null, "codes": null, "is_time": true}, {"name": "reason", "label": {"en": "Reason", "zh": "\u4f9d\u636e"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "cause", "label": {"en": "Looks like", "zh": "\u6545\u969c\u7279\u5f81"}, "shown": false, "format": null, "codes": {"current": {"en": "grows with the current", "zh": "\u968f\u7535\u6d41\u589e\u5927"}}, "is_time": false}, {"name": "size", "label": {"en": "Size (%)", "zh": "\u6545\u969c\u91cf\uff08%\uff09"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "size_low", "label": {"en": "Size, from", "zh": "\u6545\u969c\u91cf\u4e0b\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "size_high", "label": {"en": "Size, to", "zh": "\u6545\u969c\u91cf\u4e0a\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "load_points", "label": {"en": "Shows at", "zh": "\u6d89\u53ca\u8d1f\u8f7d\u70b9"}, "shown": false, "format": null, "codes": null, "is_time": false}, {"name": "meters", "label": {"en": "Meters", "zh": "\u68c0\u5b9a\u6570"}, "shown": true, "format": "d", "codes": null, "is_time": false}, {"name": "hits", "label": {"en": "Meters hit", "zh": "\u53d7\u5f71\u54cd\u8868\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "failed", "label": {"en": "Failed", "zh": "\u4e0d\u5408\u683c\u6570"}, "shown": true, "format": "d", "codes": null, "is_time": false}, {"name": "mishaps", "label": {"en": "No result or overturned", "zh": "\u65e0\u7ed3\u679c\u6216\u590d\u68c0\u5408\u683c\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "to_retest", "label": {"en": "To retest", "zh": "\u5f85\u590d\u68c0\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}, {"name": "detectable", "label": {"en": "Smallest offset seen (%)", "zh": "\u53ef\u68c0\u51fa\u7684\u6700\u5c0f\u504f\u79fb\uff08%\uff09"}, "shown": false, "format": ".3f", "codes": null, "is_time": false}, {"name": "verdict", "label": {"en": "Verdict", "zh": "\u7ed3\u8bba"}, "shown": false, "format": null, "codes": {}, "is_time": false}, {"name": "checked_at", "label": {"en": "Checked at", "zh": "\u6838\u67e5\u65f6\u95f4"}, "shown": false, "format": null, "codes": null, "is_time": true}]}');
INSERT INTO "sheets" VALUES(3,1,'units','unit','{"title": {"en": "Units", "zh": "\u68c0\u5b9a\u5355\u5143"}, "columns": [{"name": "line", "label": {"en": "Line", "zh": "\u68c0\u5b9a\u7ebf"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "unit", "label": {"en": "Unit", "zh": "\u68c0\u5b9a\u5355\u5143"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "status", "label": {"en": "Status", "zh": "\u72b6\u6001"}, "shown": true, "format": null, "codes": {"sound": {"en": "sound", "zh": "\u6b63\u5e38"}}, "is_time": false}, {"name": "score", "label": {"en": "Score", "zh": "\u8bc4\u5206"}, "shown": true, "format": ".0%", "codes": null, "is_time": false}, {"name": "offset", "label": {"en": "Offset (%)", "zh": "\u56fa\u5b9a\u504f\u5dee\uff08%\uff09"}, "shown": true, "format": "+.3f", "codes": null, "is_time": false}, {"name": "reason", "label": {"en": "Reason", "zh": "\u4f9d\u636e"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "kind", "label": {"en": "Kind", "zh": "\u6545\u969c\u7c7b\u578b"}, "shown": false, "format": null, "codes": {}, "is_time": false}, {"name": "since", "label": {"en": "Since", "zh": "\u8d77\u59cb\u65f6\u95f4"}, "shown": false, "format": null, "codes": null, "is_time": true}, {"name": "change", "label": {"en": "Change (%)", "zh": "\u53d8\u5316\u91cf\uff08%\uff09"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "change_low", "label": {"en": "Change, from", "zh": "\u53d8\u5316\u91cf\u4e0b\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "change_high", "label": {"en": "Change, to", "zh": "\u53d8\u5316\u91cf\u4e0a\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "noise", "label": {"en": "Noise over the line''s", "zh": "\u76f8\u5bf9\u566a\u58f0"}, "shown": false, "format": ".2f", "codes": null, "is_time": false}, {"name": "runs", "label": {"en": "Runs", "zh": "\u68c0\u5b9a\u8f6e\u6570"}, "shown": false, "format": "d", "codes": null, "is_time": false}]}');
INSERT INTO "sheets" VALUES(4,1,'retest','meter','{"title": {"en": "Meters to retest", "zh": "\u5f85\u590d\u68c0\u7535\u80fd\u8868"}, "columns": [{"name": "meter_id", "label": {"en": "Meter", "zh": "\u7535\u80fd\u8868\u7f16\u53f7"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "direction", "label": {"en": "Risk", "zh": "\u98ce\u9669"}, "shown": true, "format": null, "codes": {"wrongly_passed": {"en": "wrongly passed?", "zh": "\u53ef\u80fd\u8bef\u5224\u5408\u683c"}, "wrongly_rejected": {"en": "wrongly rejected?", "zh": "\u53ef\u80fd\u8bef\u5224\u4e0d\u5408\u683c"}}, "is_time": false}, {"name": "line", "label": {"en": "Line", "zh": "\u68c0\u5b9a\u7ebf"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "unit", "label": {"en": "Unit", "zh": "\u68c0\u5b9a\u5355\u5143"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "position", "label": {"en": "Position", "zh": "\u8868\u4f4d\u53f7"}, "shown": true, "format": null, "codes": null, "is_time": false}, {"name": "batch", "label": {"en": "Batch", "zh": "\u5230\u8d27\u6279\u6b21"}, "shown": false, "format": null, "codes": null, "is_time": false}, {"name": "tested_at", "label": {"en": "Tested at", "zh": "\u68c0\u5b9a\u65f6\u95f4"}, "shown": true, "format": null, "codes": null, "is_time": true}, {"name": "load_point", "label": {"en": "Load point", "zh": "\u8d1f\u8f7d\u70b9"}, "shown": false, "format": null, "codes": null, "is_time": false}, {"name": "error", "label": {"en": "Error (%)", "zh": "\u8bef\u5dee\uff08%\uff09"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "corrected_low", "label": {"en": "Without the fault, from", "zh": "\u4fee\u6b63\u540e\u8bef\u5dee\u4e0b\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "corrected_high", "label": {"en": "Without the fault, to", "zh": "\u4fee\u6b63\u540e\u8bef\u5dee\u4e0a\u9650"}, "shown": false, "format": "+.3f", "codes": null, "is_time": false}, {"name": "limit", "label": {"en": "Limit (%)", "zh": "\u8bef\u5dee\u9650\uff08%\uff09"}, "shown": false, "format": ".0f", "codes": null, "is_time": false}, {"name": "reason", "label": {"en": "Reason", "zh": "\u4f9d\u636e"}, "shown": true, "format": null, "codes": null, "is_time": false}]}');
CREATE TABLE sightings (
	run_id INTEGER NOT NULL, 
	finding_id INTEGER NOT NULL, 
	change TEXT NOT NULL, 
	CONSTRAINT pk_sightings PRIMARY KEY (run_id, finding_id), 
	CONSTRAINT fk_sightings_finding_id FOREIGN KEY(finding_id) REFERENCES findings (id) ON DELETE CASCADE, 
	CONSTRAINT fk_sightings_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "sightings" VALUES(1,1,'new');
INSERT INTO "sightings" VALUES(1,2,'new');
CREATE TABLE sign_ins (
	token_hash TEXT NOT NULL, 
	account_id INTEGER NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_sign_ins PRIMARY KEY (token_hash), 
	CONSTRAINT fk_sign_ins_account_id FOREIGN KEY(account_id) REFERENCES accounts (id) ON DELETE CASCADE
);
CREATE TABLE uploads (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	folder TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	demo BOOLEAN NOT NULL, 
	uploaded_by TEXT NOT NULL, 
	uploaded_at DATETIME NOT NULL, 
	kinds TEXT NOT NULL, 
	layout TEXT, 
	correction JSON, 
	revision INTEGER NOT NULL, 
	inspection JSON
);
INSERT INTO "uploads" VALUES(1,'errors.csv','11c32bbae8f64e6b',196221,0,'','2027-01-04 14:28:34.710765','errors','fa14cb2fabc60f58e5672dc3d6e85f162dc11220bcdd90cbbe77ec81972b086c','{"columns": {"dev": "error"}}',1,'{"rows": 2150, "meters": 215, "first": "2025-03-03", "last": "2025-03-17", "encoding": "utf_8", "columns": [{"header": "meter_id", "name": "meter_id", "example": "3130001001250000000122"}, {"header": "load_point", "name": "load_point", "example": "Imax 1.0"}, {"header": "dev", "name": "error", "example": "0.0475"}, {"header": "manufacturer", "name": "manufacturer", "example": "M2"}, {"header": "batch", "name": "batch", "example": "B0101"}, {"header": "accuracy_class", "name": "accuracy_class", "example": "1"}, {"header": "stage", "name": "stage", "example": "first"}, {"header": "tested_at", "name": "tested_at", "example": "2025-03-03T11:02:58.000"}, {"header": "line", "name": "line", "example": "L1"}, {"header": "unit", "name": "unit", "example": "U01"}, {"header": "position", "name": "position", "example": "01"}], "left_out": [], "unknown_words": [], "notes": [], "problems": []}');
CREATE TABLE verdicts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	finding_id INTEGER NOT NULL, 
	verdict TEXT NOT NULL, 
	found TEXT, 
	name TEXT NOT NULL, 
	note TEXT NOT NULL, 
	checked_at DATETIME NOT NULL, 
	recorded_by TEXT NOT NULL, 
	recorded_at DATETIME NOT NULL, 
	CONSTRAINT fk_verdicts_finding_id FOREIGN KEY(finding_id) REFERENCES findings (id) ON DELETE CASCADE
);
INSERT INTO "verdicts" VALUES(1,1,'confirmed',NULL,'crew','触点氧化','2025-04-01 23:59:59.000000','','2027-01-04 14:28:36.959689');
INSERT INTO "verdicts" VALUES(2,1,'repaired',NULL,'crew','','2025-04-02 23:59:59.000000','','2027-01-04 14:28:36.998469');
CREATE INDEX ix_runs_state ON runs (state);
CREATE INDEX ix_sheets_run_id ON sheets (run_id);
CREATE INDEX ix_sign_ins_account_id ON sign_ins (account_id);
CREATE INDEX ix_facts_ending ON facts (ending);
CREATE INDEX ix_facts_term ON facts (term, sheet_id, rank);
CREATE INDEX ix_findings_place ON findings (place);
CREATE INDEX ix_findings_sheet_id ON findings (sheet_id);
CREATE INDEX ix_findings_queue ON findings (queue, state, change, raised_in, sheet_id, rank);
CREATE INDEX ix_findings_term ON findings (term);
CREATE INDEX ix_mentions_term ON mentions (term, sheet_id, rank);
CREATE INDEX ix_sightings_finding_id ON sightings (finding_id);
CREATE INDEX ix_verdicts_finding_id ON verdicts (finding_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('uploads',1);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
INSERT INTO "sqlite_sequence" VALUES('sheets',4);
INSERT INTO "sqlite_sequence" VALUES('findings',2);
INSERT INTO "sqlite_sequence" VALUES('verdicts',2);
INSERT INTO "sqlite_sequence" VALUES('accounts',1);
COMMIT;
