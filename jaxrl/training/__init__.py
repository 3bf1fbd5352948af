"""One run, as pure functions: collect, remember, update, evaluate."""
