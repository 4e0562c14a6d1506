"""The HTTP hook, and `serve`, which runs it beside Prefect and the workers."""
