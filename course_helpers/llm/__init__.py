"""Talking to a model.

settings, env_file, providers    which model the user chose
models, local, granite           `choose_model`, and the local model
client, provider_errors          the `openai` client, and words for its failures
conversation, replies            one request, and its reply
loop, toolbox, results           `ask`: the tool loop, its tools, and their results
trust, approval                  which calls need approval, and asking in a terminal
"""
