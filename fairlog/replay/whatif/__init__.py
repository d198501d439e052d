"""`replay whatif`: history under other settings or with other nodes. One cycle is exact; a span is an estimate."""
