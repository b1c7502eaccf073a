"""The pytest plugin that runs inside the sandbox, where it is imported as `sargam_probe`.

It runs on the project's own Python (3.8 or newer) and pytest, and imports nothing else.
"""
