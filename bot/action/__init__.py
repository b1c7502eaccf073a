"""The GitHub Action. One job repairs with a token that only reads, and another, which runs no project code, posts."""
