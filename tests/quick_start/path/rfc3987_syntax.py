"""In the tests, this file hides the real package `rfc3987_syntax`.

Jupyter installs that package, and `import jsonschema` then spends two seconds on building its parser, in
every process. jsonschema works without the package, as it does in a project that has only `mcp` and `openai`.
"""

raise ImportError("The tests run without rfc3987_syntax.")
