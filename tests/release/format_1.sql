BEGIN TRANSACTION;
CREATE TABLE mcp_wsgi_counters
                (key TEXT PRIMARY KEY, count INTEGER NOT NULL, expires REAL NOT NULL);
INSERT INTO "mcp_wsgi_counters" VALUES('8d7089bbec22d1ffd73a126f2cf96c1c5dd0509d7827668570511bce99cd713d',2,1798761660.0);
CREATE TABLE mcp_wsgi_formats (name TEXT PRIMARY KEY, version INTEGER);
INSERT INTO "mcp_wsgi_formats" VALUES('mcp_wsgi_counters',1);
INSERT INTO "mcp_wsgi_formats" VALUES('mcp_wsgi_tasks',1);
CREATE TABLE mcp_wsgi_tasks
                (id TEXT PRIMARY KEY, expires REAL NOT NULL, record TEXT NOT NULL);
INSERT INTO "mcp_wsgi_tasks" VALUES('c3a315620b764ba33296bd03ec90cb56ed6d8fb0',1798848000.0,'{"format": 1, "id": "c3a315620b764ba33296bd03ec90cb56ed6d8fb0", "owner": "d3057bd70198311b82e9dd41753d14b8221d315c0256ce8f013a04883dd8ef1b", "tool": "export", "arguments": {"pages": 2}, "meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}, "elicitation": {}}}, "identity": {"id": "ann", "label": "ann", "scopes": ["write"], "claims": {"team": "blue"}}, "answers": {"confirm-6457f20aae679cf958602281e1d3dada": {"action": "accept"}}, "created": 1798761600.0, "updated": 1798761600.0, "state": "input_required", "message": null, "deadline": 1798761660.0, "cancel_requested": false, "questions": {"confirm-c2ce6ea3e29d339f23840df15c43f556": ["confirm-c2ce6ea3e29d339f23840df15c43f556", {"method": "elicitation/create", "params": {"mode": "form", "message": "Second?", "requestedSchema": {"type": "object", "properties": {}}}}]}, "used_keys": ["confirm-6457f20aae679cf958602281e1d3dada", "confirm-c2ce6ea3e29d339f23840df15c43f556"], "result": null, "error": null}');
INSERT INTO "mcp_wsgi_tasks" VALUES('54e1e48734a4f244104118d05806de47097a8bbc',1798848000.0,'{"format": 1, "id": "54e1e48734a4f244104118d05806de47097a8bbc", "owner": "d3057bd70198311b82e9dd41753d14b8221d315c0256ce8f013a04883dd8ef1b", "tool": "export", "arguments": {}, "meta": {}, "identity": null, "answers": {}, "created": 1798761600.0, "updated": 1798761600.0, "state": "completed", "message": null, "deadline": 1798761660.0, "cancel_requested": false, "questions": {}, "used_keys": ["confirm-6457f20aae679cf958602281e1d3dada", "confirm-c2ce6ea3e29d339f23840df15c43f556"], "result": {"content": [{"type": "text", "text": "blue 2 True True"}], "isError": false}, "error": null}');
CREATE INDEX mcp_wsgi_counters_expires ON mcp_wsgi_counters (expires);
CREATE INDEX mcp_wsgi_tasks_expires ON mcp_wsgi_tasks (expires);
COMMIT;
