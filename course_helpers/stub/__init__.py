"""The stub LLM: an OpenAI-compatible HTTP server that follows simple rules and is not a real model.

`server` receives a request and hands it to `chat` or `responses`, one for each API. `refusals` checks the
request, and `grammar` or a `script` decides the reply. Ids and times are the same in every run.
"""
