"""Many runs: which ones (grid), in what pieces (plan), and where and when (execute)."""
