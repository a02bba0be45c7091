"""IPython runs this file before the first cell. It must define no name, or a lesson could use that name."""

get_ipython().events.register("pre_run_cell", __import__("pass_on_path").pass_on_path)  # noqa: F821
