"""The abstracted edits that ship with Sargam, one file for each language. `python -m index.starter` mines them."""
