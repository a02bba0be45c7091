from tests.notebooks.answers import PASSED

HEALTH = 'Route("/health", tickets_web.health)'
MOUNT = 'Mount("/", app)'
LIFESPAN = "lambda site: mcp.session_manager.run()"
MIDDLE = "[old, new], [new, old]"

ANSWERS = {
    "14.project": [
        ('"stations.py"]', '"stations.py", ".env"]', "holds .env"),
        (', "stations.py"', "", "lacks stations.py"),
        ("weather:run", "weather.py:run", "with no .py"),
        ("weather:run", "weather:main", "no function named main"),
        ("weather:run", "forecast:run", "not in a module named forecast"),
        ("forecast = ", "forcast = ", "no command forecast"),
        ('"mcp>=2.4,<3"', "", "not among the dependencies"),
        ('"mcp>=2.4,<3"', '"mcp>=2.4,<3", "stations"', "a stranger's package"),
        ('"mcp>=2.4,<3"', "mcp", "not valid TOML"),
        (">=2.4,<3", "=2.4", "The build failed"),
        (",<3", "", "an upper limit"),
        (">=2.4,", "", "a lower limit"),
        (">=2.4,<3", "<2", "allows no release"),
        (">=2.4,<3", "~=2.4", PASSED),
        ("mcp>=2.4,<3", "MCP[cli] == 2.4.1", PASSED),
        ('only-include = ["weather.py", "stations.py"]', 'include = ["*.py"]', PASSED),
    ],
    "14.site": [
        ("[name],", '[name, "127.0.0.1:*"],', "Host: 127.0.0.1:8000"),
        (f"{HEALTH}, {MOUNT}", f"{MOUNT}, {HEALTH}", "tried in order"),
        (f"        lifespan={LIFESPAN},\n", "", "session manager is not running"),
        ('"/health"', '"/healthy"', "no route with the path /health"),
        (LIFESPAN, "mcp.session_manager.run()", "a function of one argument"),
        (LIFESPAN, "mcp.session_manager.run", "a function of one argument"),
        ('Mount("/"', 'Mount("/mcp"', "mount it at /"),
        ("stateless_http=True, ", "", "opened a session"),
        (", transport_security=names", "", "refuses its own name"),
        ("[name]", '["wiki.example.org"]', "refuses its own name"),
        ("transport_security=names", 'host="0.0.0.0"', "a foreign Host"),
        ("[name],", "[name], validate_origin=False,", "a foreign Origin"),
        (', allowed_origins=[f"https://{name}"]', "", PASSED),
        (LIFESPAN, "app.router.lifespan_context", PASSED),
    ],
    "14.keys": [
        (MIDDLE, "[new, old]", "seals with new, and a replica with [old] cannot"),
        (MIDDLE, "[old, new]", "seals with old, and a replica with [new] cannot"),
        (MIDDLE, "[new, old], [old, new]", "from [old] to [new, old]"),
        (MIDDLE, '["old", "new"]', "the argument old"),
        (", [new]]", "]", "end with [new]"),
        (MIDDLE, "old, new", "a list of keys"),
        (MIDDLE, "(old, new), (new, old), (new, old)", PASSED),
    ],
}
