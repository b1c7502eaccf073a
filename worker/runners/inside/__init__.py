"""Programs that run inside the sandbox, beside any test command other than pytest. They use no packages."""
