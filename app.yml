# The GitHub App's manifest. docs/app.md says what each permission and event is for.
name: Sargam
description: Repairs a pull request's failing checks, and tests each fix
public: false

default_permissions:
  actions: read
  checks: write
  contents: read # Make this "write" for the Apply fix button and /sargam apply.
  issues: read
  metadata: read
  pull_requests: write
  statuses: read

default_events:
  - check_run
  - issue_comment
  - pull_request
  - pull_request_review_comment
  - pull_request_review_thread
  - repository
  - status
  - workflow_run
