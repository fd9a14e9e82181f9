"""TimeGCI, and its control `tforcing`, which trains the same recurrent policy by likelihood alone."""
