"""The web process: the webhook, the dashboard and monitoring. Also the pages of `sargam setup`."""
