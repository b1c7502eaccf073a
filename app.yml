# The GitHub App's manifest. docs/app.md says what each permission and event is for.
name: Sargam
description: Repairs failing tests with patches learned from your own history
public: false

default_permissions:
  actions: read
  checks: write
  contents: read # Make this "write" to let /sargam apply commit a fix.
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
