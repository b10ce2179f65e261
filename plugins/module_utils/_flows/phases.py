"""The order of a teardown. Clients go before their server, or they hang on it."""

PHASES = ("workloads", "mounts", "exports", "files")
