"""Go's checkers."""

from worker.runners.checkers.tool import Tool

TOOLS = (
    Tool(
        "gofmt",
        "format",
        r"(?:gofmt|gofumpt|goimports)(?= |$)",
        refuses="^flag provided but not defined.*",
        fix=("{} -w",),
        checking="-d|-l",
        formats="gofmt -w",
        suffixes="go",
        configured=r"^go\.mod$",
    ),
    Tool("go fmt", "format", r"go fmt\b", fix=("{}",), suffixes="go"),
    Tool("go vet", "lint", r"go vet\b", refuses=r"^go: (?!downloading).*"),
)
