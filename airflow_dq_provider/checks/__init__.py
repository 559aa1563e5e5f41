"""From a monitor to its report: metrics, the plan, baselines and judging."""
