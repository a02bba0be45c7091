from earlier_cells import check

PYPROJECT = """
[project]
name = "forecast"
version = "1.0.0"
dependencies = ["mcp>=2.4,<3"]

[project.scripts]
forecast = "weather:run"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[tool.hatch.build]
only-include = ["weather.py", "stations.py"]
"""

await check("14.project", PYPROJECT)
