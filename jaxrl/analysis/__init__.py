"""From a table of learning curves to statistics, figures and a report. Never imports JAX."""
