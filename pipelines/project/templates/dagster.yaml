telemetry:
  enabled: false

nux:
  enabled: false

# A step that waits on an `op` pool spins a core. The sensor sets the limit of the pool `cpu` from the machine.
concurrency:
  runs:
    max_concurrent_runs: -1
  pools:
    granularity: run
    default_limit: 1

# Steps write to the event log; capturing their streams would start more processes for each run.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
